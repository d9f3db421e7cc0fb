"""Fetching public scenes into one cache that all projects share."""

import logging
import os
import shutil
import sys
import zipfile
import zlib
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import IO

import pooch
from tqdm import tqdm

from bandsift.errors import InputError, offer_choices
from bandsift.io.catalog import CatalogScene, RemoteArchive, RemoteFile, read_catalog
from bandsift.progress import SECONDS_BETWEEN_LINES

TIMEOUT_SECONDS = 20.0  # To connect, and between two pieces of a file.
log = logging.getLogger(__name__)


def cache_folder() -> Path:
    """BANDSIFT_CACHE if it is set, else bandsift's folder in the user's cache."""
    return Path(os.environ.get("BANDSIFT_CACHE") or pooch.os_cache("bandsift")).expanduser()


def fetch_scene(scene: str | CatalogScene, cache: str | Path | None = None) -> dict[str, Path]:
    """The verified files of a scene, under the keys cube, labels and perhaps test_labels.

    Whatever the cache lacks is downloaded. Nothing that is already there is ever changed.
    """
    if isinstance(scene, str):
        catalog = read_catalog()
        if scene not in catalog:
            raise InputError(f"There is no public scene '{scene}'. {offer_choices(scene, catalog)}")
        scene = catalog[scene]
    folder = (Path(cache).expanduser() if cache else cache_folder()).absolute()

    if missing := [file for file in scene.files.values() if not _is_cached(file, folder)]:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            # Each run works in a folder of its own, so others see only whole, verified files.
            with TemporaryDirectory(prefix=".partial-", dir=folder) as scratch:
                fetcher = _Fetcher(folder, Path(scratch))
                failed = [file for file in missing if not fetcher.fetch(file)]
        except OSError as error:
            raise InputError(
                f"The download cache {folder} cannot be written: {error.strerror}. "
                "Set BANDSIFT_CACHE to another folder."
            ) from error
        if failed:
            raise InputError(_explain(scene, failed, folder, fetcher.failures))
    return {role: folder / file.name for role, file in scene.files.items()}


def _is_cached(file: RemoteFile, folder: Path) -> bool:
    path = folder / file.name
    if not path.is_file():
        return False
    if (found := pooch.file_hash(str(path))) != file.sha256:
        raise InputError(
            f"{path} is not the expected file: its SHA-256 checksum is {found}, not "
            f"{file.sha256}. It may be incomplete or another version. It was left as it is; "
            "replace it, or move it away so that it is downloaded."
        )
    return True


class _Fetcher:
    """Brings files into `folder`, and remembers why each source failed."""

    def __init__(self, folder: Path, scratch: Path) -> None:
        self.folder = folder
        self.scratch = scratch
        self.failures: dict[str, str] = {}

    def fetch(self, file: RemoteFile) -> bool:
        archive = file.archive
        if archive and (supplied := self.folder / archive.name).is_file():
            if self._unpack(file, supplied, str(supplied)):
                return True
            raise InputError(
                f"{supplied} {self.failures[str(supplied)]}. It was left as it is; replace it, "
                "or move it away so that it is downloaded."
            )
        for url in file.urls:
            if path := self._download(file, url):
                with path.open("rb") as stream:
                    return self._install(file, stream)
        return archive is not None and any(
            (path := self._download(archive, url)) and self._unpack(file, path, url)
            for url in archive.urls
        )

    def _download(self, remote: RemoteFile | RemoteArchive, url: str) -> Path | None:
        if url in self.failures:
            return None
        interval = 0.1 if sys.stderr.isatty() else SECONDS_BETWEEN_LINES
        log.info("Fetching %s", url)
        try:
            with tqdm(
                desc=remote.name, total=1, unit="B", unit_scale=True, mininterval=interval, delay=1
            ) as bar:
                downloader = pooch.HTTPDownloader(bar, chunk_size=2**16, timeout=TIMEOUT_SECONDS)
                # pooch names the copy after its URL, so an archive comes once for all members.
                return Path(
                    pooch.retrieve(url, remote.sha256, path=self.scratch, downloader=downloader)
                )
        except (OSError, ValueError) as error:
            if getattr(error, "errno", None):  # The local disk's fault, not the mirror's.
                raise
            self.failures[url] = _describe(error)
            log.warning("%s %s.", url, self.failures[url])
            return None

    def _unpack(self, file: RemoteFile, path: Path, source: str) -> bool:
        try:
            with zipfile.ZipFile(path) as archive:
                for member in archive.namelist():
                    if PurePosixPath(member).name == file.name:
                        with archive.open(member) as stream:
                            if self._install(file, stream):
                                return True
            self.failures[source] = f"holds no {file.name} with the right checksum"
        except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError):
            self.failures[source] = "is not a readable zip archive"
        return False

    def _install(self, file: RemoteFile, stream: IO[bytes]) -> bool:
        # A fresh copy, as pooch's own can be read by this user alone.
        staged = self.scratch / file.name
        with staged.open("wb") as copy:
            shutil.copyfileobj(stream, copy)
        if pooch.file_hash(str(staged)) != file.sha256:
            return False
        if not _is_cached(file, self.folder):  # Someone may have put it there meanwhile.
            staged.replace(self.folder / file.name)
        return True


def _describe(error: Exception) -> str:
    if (response := getattr(error, "response", None)) is not None:
        return f"answered HTTP {response.status_code}"
    if not isinstance(error, OSError):
        return "sent a file with the wrong checksum"
    if "timed out" in str(error):
        return "timed out"
    return f"could not be reached, or cut the connection ({type(error).__name__})"


def _explain(
    scene: CatalogScene, failed: list[RemoteFile], folder: Path, failures: dict[str, str]
) -> str:
    lines = [f"{scene.title} could not be downloaded. Fetch these in a browser, and run again."]
    for file in failed:
        lines.append(f"Put {file.name} (SHA-256 {file.sha256}) at {folder / file.name}")
        urls = file.urls
        if file.archive:
            lines.append(f"  or put the archive that holds it at {folder / file.archive.name}")
            urls = urls + file.archive.urls
        lines += [f"  {url} {failures[url]}" for url in urls]
    return "\n".join(lines)
