"""Standard normal variate (Barnes et al. 1989)."""

import numpy as np

from bandsift.methods.declaration import EVERY_TASK, Method
from bandsift.preprocessing.axis import Axis
from bandsift.preprocessing.base import Spectra, Step
from bandsift.preprocessing.centre import centre_spectra


class SNV(Step):
    """(x − mean(x)) / sd(x) over each whole spectrum. A flat spectrum becomes zeros."""

    acts_on = "channels"
    fewest_channels = 3
    declaration = Method("snv", "the standard normal variate", EVERY_TASK)

    def _transform(self, spectra: Spectra, axis: Axis) -> Spectra:
        centred, spread = centre_spectra(spectra)
        centred /= np.where(spread > 0, spread, 1)
        return centred
