"""How a method looks, in every figure of a report.

A method is a selector with its model, and has a colour and a marker. The points of a curve share
the curve's. A preprocessing has a line style and a way to fill markers. Figures that colour methods
draw no classes in colour.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import xarray as xr
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from bandsift.methods.names import split_family
from bandsift.report.figures.style import add_legend
from bandsift.report.page.blocks import title_of

# Each pair of lists has coprime lengths, so that its combinations last long before they repeat.
COLOURS = (
    *("#e66100", "#5d3a9b", "#009e8e", "#1a1a1a", "#1a85ff"),
    *("#d41159", "#8c5a1e", "#7cb518", "#e377c2", "#7f8c9b"),
)
MARKERS = "osD^vPX<>"
DASHES = ((), (5, 2), (1, 1.5), (6, 1.5, 1, 1.5), (10, 2), (5, 1.5, 1, 1.5, 1, 1.5), (2.5, 4))
FILLS = ("full", "none", "left", "bottom", "right", "top")

# Keywords for `Axes.plot`.
Look = dict[str, Any]


class MethodKey:
    """Looks are handed out in the order of `results`, which are models or their scores."""

    def __init__(self, results: Iterable[xr.Dataset]) -> None:
        places = [result.attrs for result in results]
        self._curves = {at["selector"]: at["curve"] for at in places if "curve" in at}
        self._preprocessings = list(dict.fromkeys(at["preprocess"] for at in places))
        methods = [self._method(at["selector"], at["model"]) for at in places]
        self._methods = list(dict.fromkeys(methods))
        self._served: dict[str, tuple[str, str]] = {}
        for at, method in zip(places, methods, strict=True):
            self._served.setdefault(at.get("selection", at["selector"]), method)

    def look(self, pipeline: Sequence[str]) -> Look:
        preprocess, selector, model = pipeline
        return self._of_method(self._method(selector, model)) | self._of_preprocess(preprocess)

    def look_of(self, result: xr.Dataset) -> Look:
        """A selection has no model, and looks like the first method that uses it."""
        at = result.attrs
        method = (at["selector"], at["model"]) if "model" in at else self._served[at["selector"]]
        return self.look((at["preprocess"], *method))

    def explain(
        self, figure: Figure, pipelines: Sequence[Sequence[str]], others: Mapping[str, Artist]
    ) -> None:
        """A legend of the pipelines' methods, their preprocessings if several, and `others`."""
        methods = dict.fromkeys(self._method(*pipeline[1:]) for pipeline in pipelines)
        preprocessings = dict.fromkeys(pipeline[0] for pipeline in pipelines)
        shared = self._of_preprocess(pipelines[0][0]) if len(preprocessings) == 1 else {}
        looks = {title_of(method): self._of_method(method) | shared for method in methods}
        if not shared:
            for name in preprocessings:
                looks[name] = {"color": "0.4", "marker": "o", **self._of_preprocess(name)}
        handles = [Line2D([], [], **look) for look in looks.values()]
        add_legend(figure, [*handles, *others.values()], [*looks, *others], longest=48)

    def _method(self, selector: str, model: str) -> tuple[str, str]:
        return split_family(self._curves.get(selector, selector))[0], model

    def _of_method(self, method: tuple[str, str]) -> Look:
        place = self._methods.index(method)
        return {"color": COLOURS[place % len(COLOURS)], "marker": MARKERS[place % len(MARKERS)]}

    def _of_preprocess(self, name: str) -> Look:
        place = self._preprocessings.index(name)
        return {
            "linestyle": (0, DASHES[place % len(DASHES)]),
            "fillstyle": FILLS[place % len(FILLS)],
        }
