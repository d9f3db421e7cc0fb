"""A few-channel pipeline's specification: what each channel adds, and how exact it must be."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from bandsift.evaluation.pooled import pool_predictions
from bandsift.evaluation.scores import estimate_score
from bandsift.jobs.job import Job
from bandsift.model_selection.splits import Role
from bandsift.model_selection.targets import quantile_strata
from bandsift.prediction.pipeline import Pipeline
from bandsift.selection.base import Labelled
from bandsift.selection.passbands import Passbands, SourceBands
from bandsift.selection.specification import specify
from bandsift.stages.context import scenes_of
from bandsift.stages.fitted import assemble, load_pipeline
from bandsift.stages.results import load, load_all, save
from bandsift.tasks.probes import answer_windows, choose_probes, cut_windows

# Standard deviations: of each centre's error, in nm or else in bands; of noise, in % of each
# channel's level.
CENTRE_ERRORS_NM, CENTRE_ERRORS_BANDS, NOISES = (1, 2, 5, 10), (0.5, 1, 2, 5), (0.01, 0.1, 1, 3)
DRAWS = 8
MOST_FITS = 5


def run(job: Job) -> None:
    samples, training = load(job, "samples"), load(job, "training", without=["spectra"])
    source = SourceBands(samples.get("wavelength", samples.band).values, samples.get("fwhm"))
    channels = _channels_of(assemble(training, load(job, "selection")), source)
    metric, tolerance = job.settings["metric"], job.settings["tolerance"]
    labels, spectra = training.label.values, samples.spectra.values[training["sample"].values]
    if metric == "rmse":
        strata, values, allowed = (
            quantile_strata(labels),
            labels,
            np.log1p(tolerance["error_share"]),
        )
    else:
        strata, values = np.unique(labels, return_inverse=True)[1], None
        allowed = tolerance["points"] / 100
    data = Labelled(spectra.astype(np.float64), strata, training.group.values, values)
    sheet = specify(data, source, channels, metric, allowed, job.settings["seed"])
    columns = {"centre": channels.centres, "width": channels.widths, **sheet._asdict()}
    result = xr.Dataset({name: ("channel", own) for name, own in columns.items()})
    result["weights"] = (("channel", "band"), channels.weights)
    result.update(_score_faults(job, samples, source))
    result.attrs["are_separate"] = int(source.are_separate)
    result.attrs["allowed"] = tolerance["error_share"] if metric == "rmse" else allowed
    save(job, result, "The sensor's specification")


def _channels_of(pipeline: Pipeline, source: SourceBands) -> Passbands:
    """What a sensor measures for this pipeline, as weights on all the bands."""
    bands = source.singles(np.flatnonzero(pipeline.needed))
    if not pipeline.is_sensor:
        return bands
    centres, widths = pipeline.passbands
    return Passbands(centres, widths, pipeline.sense(bands.weights.T).T)


def _score_faults(job: Job, samples: xr.Dataset, source: SourceBands) -> xr.Dataset:
    """Each fold's own model, not refitted, on its test samples as a faulty sensor sees them."""
    errors: tuple[float, ...] = (
        CENTRE_ERRORS_NM if "wavelength" in samples.coords else CENTRE_ERRORS_BANDS
    )
    errors = () if source.are_separate else errors
    faults = [("none", 0), *(("centre", e) for e in errors), *(("noise", n) for n in NOISES)]
    random = np.random.default_rng(job.settings["seed"])
    tested, answers = [], []
    for split, files in _fits(job):
        pipeline, held = load_pipeline(*files), np.flatnonzero(split.role.values == Role.TEST)
        probes = held[choose_probes(samples, held, pipeline.radius, pipeline.n_measured)]
        windows = samples.spectra.values[probes, None, None]
        if pipeline.radius:
            everything = np.ones(samples.sizes["band"], dtype=bool)
            around = scenes_of(job, samples).around(everything, probes)
            windows = cut_windows(around, pipeline.radius)
        weights = _channels_of(pipeline, source).weights
        # The few samples of a table each meet several sensors.
        draws = 1 if pipeline.radius else DRAWS
        tested.append(np.tile(probes, draws))
        windows = np.tile(windows, (draws, 1, 1, 1))
        sensed = (_sense(windows, weights, source, *fault, random) for fault in faults)
        answers.append([answer_windows(pipeline, values) for values in sensed])
    if not tested:
        return xr.Dataset()
    pooled = pool_predictions(samples.label.values, None, tested, list(zip(*answers, strict=True)))
    scores = [estimate_score(pooled, job.settings["metric"], n).mean for n in range(len(faults))]
    kinds, amounts = zip(*faults, strict=True)
    return xr.Dataset(
        {"fault_score": ("fault", scores)},
        coords={"kind": ("fault", list(kinds)), "amount": ("fault", np.array(amounts, float))},
    )


def _fits(job: Job) -> Iterator[tuple[xr.Dataset, tuple[Path, ...]]]:
    parts = (
        job.inputs.get(f"held_out_{name}", []) for name in ("trainings", "selections", "models")
    )
    fits = list(zip(load_all(job, "held_out_splits"), zip(*parts, strict=True), strict=True))
    return (fit for fit in fits[:MOST_FITS] if (fit[0].role.values == Role.TEST).any())


def _sense(
    windows: NDArray,
    weights: NDArray,
    source: SourceBands,
    kind: str,
    amount: float,
    random: np.random.Generator,
) -> NDArray:
    """Each of `DRAWS` shares of the windows is measured by a sensor with errors of its own."""
    sensed = []
    for share in np.array_split(windows, min(DRAWS, len(windows))):
        offsets = random.normal(0, amount * (kind == "centre"), len(weights))
        sensed.append(share @ source.moved(weights, offsets).T)
    values = np.concatenate(sensed)
    levels = np.nanmean(np.abs(values), axis=(0, 1, 2))
    return values + levels * random.normal(0, amount / 100 * (kind == "noise"), values.shape)
