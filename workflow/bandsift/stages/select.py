"""Choose bands from the training samples."""

from bandsift.stages.estimators import Records, build, fit, record
from bandsift.stages.fitted import assemble
from bandsift.stages.job import Job
from bandsift.stages.results import load, save

RECORDS: Records = {
    "support_": ("selected", ("band",), "whether the band was chosen"),
    "score_": ("fitness", (), "fitness of the chosen bands"),
    "accuracy_": ("inner_accuracy", (), "leave-one-group-out accuracy of the chosen bands"),
    "n_evaluations_": ("n_evaluations", (), "subsets evaluated"),
    "history_": ("best_fitness", ("iteration",), "best fitness so far"),
    "evaluations_": ("evaluations", ("iteration",), "subsets evaluated so far"),
    "subsets_": ("subsets", ("size", "band"), "the best subset of 1, 2, … bands"),
    "accuracies_": ("subset_accuracy", ("size",), "leave-one-group-out accuracy of each subset"),
    "rmsecv_": ("rmsecv", ("run",), "cross-validated error of each CARS run"),
    "subset_sizes_": ("subset_size", ("run",), "bands in each CARS run"),
    "part_names_": ("part", ("part",), "the two swarms and their intersection"),
    "part_supports_": ("part_selected", ("part", "band"), "the bands of each part"),
    "part_scores_": ("part_fitness", ("part",), "fitness of each part"),
    "part_accuracies_": ("part_accuracy", ("part",), "inner accuracy of each part"),
}


def run(job: Job) -> None:
    training = load(job, "training")
    selector = build(job.settings)
    notes = fit(selector, training)
    result = record(selector, RECORDS).assign_coords(training.drop_dims("sample").coords)
    result["needed"] = (
        "raw_band",
        assemble(training, result.selected).needed,
        {"long_name": "whether a sensor must measure the band to compute the chosen ones"},
    )
    save(job, result, "Selected bands", notes)
