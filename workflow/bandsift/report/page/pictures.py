"""Saving figures as PNG and PDF files, and as drawings for the page."""

import base64
import multiprocessing
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import matplotlib

from bandsift.report.page.blocks import Picture

MOST_PROCESSES = 4


def save_pictures(pictures: Sequence[Picture], folder: Path, processes: int) -> dict[str, str]:
    """Each picture's drawing as a data URI, by its name.

    Saving takes most of a report's time and cannot use threads, so forks share the work.
    """
    count = max(1, min(processes, MOST_PROCESSES, len(pictures)))
    with TemporaryDirectory(dir=folder, prefix=".") as name:
        scratch, shares = Path(name), [pictures[start::count] for start in range(count)]
        context = multiprocessing.get_context("fork")
        forks = [context.Process(target=_save, args=(own, folder, scratch)) for own in shares[1:]]
        for fork in forks:
            fork.start()
        _save(shares[0], folder, scratch)
        for fork, own in zip(forks, shares[1:], strict=True):
            fork.join()
            if fork.exitcode:  # Doing it again here raises its error where it can be explained.
                _save(own, folder, scratch)
        drawings = {p.name: (scratch / f"{p.name}.svg").read_bytes() for p in pictures}
    prefix = "data:image/svg+xml;base64,"
    return {name: prefix + base64.b64encode(svg).decode() for name, svg in drawings.items()}


def _save(pictures: Sequence[Picture], folder: Path, scratch: Path) -> None:
    for picture in pictures:
        figure, name = picture.figure, picture.name
        figure.get_layout_engine().execute(figure)  # type: ignore[union-attr]
        # A figure that has any layout engine is drawn twice for each file.
        with matplotlib.rc_context({"figure.constrained_layout.use": False}):
            figure.set_layout_engine(None)
            figure.savefig(folder / f"{name}.png", dpi=150, pil_kwargs={"compress_level": 3})
            figure.savefig(folder / f"{name}.pdf", dpi=200, metadata={"CreationDate": None})
            figure.savefig(
                scratch / f"{name}.svg", dpi=150, metadata={"Date": None, "Creator": None}
            )
