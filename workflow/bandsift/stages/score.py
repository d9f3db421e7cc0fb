"""Score a fitted pipeline on the test samples, which it meets here for the first time."""

import numpy as np

from bandsift.evaluation.metrics import score_predictions
from bandsift.prepare.splits import Role
from bandsift.stages.fitted import FittedPipeline
from bandsift.stages.job import Job
from bandsift.stages.results import load, save


def run(job: Job) -> None:
    samples, split = load(job, "samples"), load(job, "split")
    pipeline = FittedPipeline(*(job.inputs[name][0] for name in ("training", "selection", "model")))
    spectra, labels = samples.spectra.values, samples.label.values
    trained = load(job, "training", without=["spectra"])["sample"].values
    tested = np.flatnonzero(split.role == Role.TEST)
    predicted = pipeline.predict(spectra[tested])

    result = score_predictions(labels[tested], predicted, samples["class"].values)
    result.coords["class_name"] = samples.class_name
    result.coords["sample"] = ("sample", tested, {"long_name": "position in samples.nc"})
    result["prediction"] = ("sample", predicted, {"long_name": "predicted class code"})
    result["train_oa"] = (
        (),
        np.mean(pipeline.predict(spectra[trained]) == labels[trained]),
        {"long_name": "overall accuracy on the training (calibration) samples", "units": "1"},
    )
    result["n_bands"] = pipeline.selected.sum()
    result["n_raw_bands"] = load(job, "selection").needed.sum()
    result["n_train"], result["n_test"] = len(trained), len(tested)
    result["position_oa"] = split.get("position_oa", np.nan)
    save(job, result, "Scores on the test samples")
