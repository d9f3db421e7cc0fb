"""Choose the pipelines to export, and estimate the score allowing for that choice."""

from collections.abc import Mapping, Sequence

import xarray as xr

from bandsift.evaluation.comparison import PIPELINE, grouped, mean_of
from bandsift.evaluation.held_out import pool_scores
from bandsift.evaluation.scores import Frugality, Headline, headline
from bandsift.evaluation.sturdiness import without_fragile
from bandsift.files import write_text
from bandsift.jobs.job import Job
from bandsift.stages.curves import with_points
from bandsift.stages.results import load, load_all, save

MEANINGS = {
    "score": "the chosen pipeline's score, less the luck of having been chosen",
    "low": "lower end of its 95% interval",
    "high": "upper end of its 95% interval",
    "control": "score of the best constant answer",
    "useful": "whether the interval clears the control",
    "uncorrected": "the score as measured",
}
# More channels than this make a spectrometer.
MOST_SENSOR_CHANNELS = 30

Pipelines = Mapping[str, Sequence[xr.Dataset]]


class Judge:
    """The held-out scores under one split."""

    def __init__(self, job: Job, samples: xr.Dataset, prefix: str = "") -> None:
        self._job, self._samples = job, samples
        self._splits = load_all(job, f"{prefix}splits")
        scores = load_all(job, f"{prefix}scores")
        scores = [own for own in scores if own.attrs["selector"] not in job.settings["controls"]]
        found = grouped(with_points(scores), *PIPELINE)
        # A point of a curve that an experiment also names is the same fits twice.
        self.pipelines = {
            "/".join(key): list({fold.attrs["repeat"]: fold for fold in own}.values())
            for key, own in found.items()
        }

    def choose(self, names: Sequence[str], frugal: bool = True) -> tuple[str, Headline]:
        settings, tolerance = self._job.settings, self._job.settings["tolerance"]
        # Fewest bands first, since the first among equals wins.
        rivals = {name: self.pipelines[name] for name in sorted(names, key=self.n_bands)}
        names = list(without_fragile(rivals, settings["metric"]))
        pooled = pool_scores(self._samples, self._splits, [self.pipelines[n] for n in names])
        frugality = Frugality(list(map(self.n_bands, names)), **tolerance) if frugal else None
        found = headline(pooled, settings["metric"], settings["seed"], frugality)
        return names[found.winner], found

    def n_bands(self, name: str) -> float:
        return mean_of(self.pipelines[name], "n_raw_bands")

    def sensors(self) -> list[str]:
        """The pipelines that a few filters could serve."""
        most = min(MOST_SENSOR_CHANNELS, self._samples.sizes["band"] - 1)
        if not self._job.settings["has_sensor"]:
            return []
        return [
            name
            for name, folds in self.pipelines.items()
            if self.n_bands(name) == mean_of(folds, "n_bands") <= most
        ]


def run(job: Job) -> None:
    samples, named = load(job, "samples", without=["spectra"]), job.settings["named"]
    outer, inner = Judge(job, samples), Judge(job, samples, "inner_")
    judge = inner if inner.pipelines else outer
    result, roles = xr.Dataset(), {"chosen": named, "best": named, "sensor": ""}
    if names := list(judge.pipelines):
        contests = {
            "chosen": (names, True),
            "best": (names, False),
            "sensor": (judge.sensors(), True),
        }
        for role, (rivals, frugal) in contests.items():
            if role == "sensor" and roles["chosen"] in rivals:
                rivals = names
            if not rivals:
                continue
            roles[role], found = judge.choose(rivals, frugal)
            if judge is inner:
                found = outer.choose([roles[role]])[1]
            for name, meaning in MEANINGS.items():
                key = name if role == "chosen" else f"{role}_{name}"
                result[key] = ((), getattr(found, name), {"long_name": meaning})
    reason = "validated" if judge is inner else "best" if len(names) > 1 else "only"
    result.attrs.update(
        roles,
        reason="named" if named else reason,
        metric=job.settings["metric"],
        candidates=len(outer.pipelines),
    )
    save(job, result, "The chosen pipeline and its score")
    write_text(job.outputs["name"], "".join(f"{name}\n" for name in roles.values()))
