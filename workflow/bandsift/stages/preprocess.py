"""Fit a preprocessing chain, and write the only samples that selection and training will see."""

import numpy as np
import xarray as xr

from bandsift.preprocessing.chain import Chain
from bandsift.stages.estimators import build, pack
from bandsift.stages.job import Job
from bandsift.stages.results import load, save


def run(job: Job) -> None:
    samples = load(job, "samples")
    outliers = load(job, "outliers")
    kept = outliers["sample"].values[~outliers.outlier.values]
    chain = Chain(
        steps=[build(step) for step in job.settings["steps"]],
        wavelengths=samples.wavelength.values if "wavelength" in samples else None,
        band_numbers=samples.get("sensor_band", samples.band).values,
    )
    spectra = chain.fit_transform(samples.spectra.values[kept].astype(np.float64))
    result = xr.Dataset(
        {
            "spectra": (("sample", "band"), spectra, {"long_name": "preprocessed spectra"}),
            "label": ("sample", samples.label.values[kept]),
            "group": ("sample", load(job, "split").group.values[kept]),
            "chain": pack(chain),
        },
        coords={
            "sample": ("sample", kept, {"long_name": "position in samples.nc"}),
            "band": ("band", samples.band.values[chain.sources_], samples.band.attrs),
            "raw_band": samples.band.values,
        },
    )
    if chain.wavelengths_ is not None:
        result.coords["wavelength"] = ("band", chain.wavelengths_, {"units": "nm"})
    save(job, result.assign_attrs(steps=len(chain.steps)), "Preprocessed training samples")
