"""One fitted pipeline, put together from its three cached files."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bandsift.stages.estimators import unpack
from bandsift.stages.results import read


class FittedPipeline:
    """Raw spectra in, class codes out."""

    def __init__(self, training: Path, selection: Path, model: Path) -> None:
        self.chain = unpack(read(training, without=["spectra"]).chain)
        self.selected = read(selection).selected.values
        self.classifier = unpack(read(model).classifier)

    def predict(self, spectra: NDArray) -> NDArray:
        preprocessed = self.chain.transform(spectra.astype(np.float64))
        return self.classifier.predict(preprocessed[:, self.selected])
