"""Map a dataset's own scene with a saved model."""

from bandsift.datasets.public import fetch_public
from bandsift.io.reflectance import open_reflectance
from bandsift.jobs.job import Job
from bandsift.stages.export.predict_new_data import predict


def run(job: Job) -> None:
    scene = fetch_public(job.settings["scenes"][0])
    if axes := open_reflectance(scene["cube"], scene).attrs.get("axes"):
        scene = {**scene, "axes": axes}
    predict(job, scene["cube"], job.outputs["folder"] / "map.tif", scene)
