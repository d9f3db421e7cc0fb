"""The preprocessing steps that a config can name."""

from collections.abc import Mapping
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from bandsift.config.fields import Count, Fraction, by_method
from bandsift.config.methods import Method, ascending
from bandsift.errors import offer_choices


class SavitzkyGolay(Method):
    estimator = "bandsift.preprocessing.savgol:SavitzkyGolay"
    # Spelt out, because the three limit each other.
    window: Annotated[int, Field(ge=3)] = 11
    order: Annotated[int, Field(ge=0)] = 2
    derivative: Annotated[int, Field(ge=0)] = 0

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.window % 2 == 0 or not self.derivative <= self.order < self.window:
            raise ValueError(
                f"needs an odd window and derivative ≤ order < window, but has derivative "
                f"{self.derivative}, order {self.order} and window {self.window}."
            )
        return self


class MSC(Method):
    estimator = "bandsift.preprocessing.msc:MSC"


class SNV(Method):
    estimator = "bandsift.preprocessing.snv:SNV"


class LinearBaseline(Method):
    estimator = "bandsift.preprocessing.baseline:LinearBaseline"


class AsLS(Method):
    estimator = "bandsift.preprocessing.asls:AsLS"
    smoothness: Annotated[float, Field(gt=0, le=1e10)] | None = None
    asymmetry: Fraction | None = None
    iterations: Count | None = None


def _known_wavelet(name: str) -> str:
    import pywt

    names = [name for family in ("haar", "db", "sym", "coif") for name in pywt.wavelist(family)]
    if name not in names:
        raise ValueError(f"unknown name '{name}'. {offer_choices(name, names, most=8)}")
    return name


class WaveletDenoise(Method):
    estimator = "bandsift.preprocessing.wavelet:WaveletDenoise"
    wavelet: Annotated[str, AfterValidator(_known_wavelet)] | None = None
    level: Count | None = None


class Haar(Method):
    estimator = "bandsift.preprocessing.haar:Haar"
    levels: Annotated[int, Field(ge=1, le=16)] | None = None


class DropRanges(Method):
    estimator = "bandsift.preprocessing.drop:DropRanges"
    ranges: list[Annotated[tuple[float, float], AfterValidator(ascending)]]


class Features(Method):
    estimator = "bandsift.features.spatial:SpatialFeatures"
    method: str = "features"
    spectrum: bool = True
    glrlm: bool = True
    sift: bool = True

    @model_validator(mode="after")
    def _adds_something(self) -> Self:
        if not (self.glrlm or self.sift):
            raise ValueError("switch on `glrlm`, `sift` or both, or leave the features out.")
        return self

    @property
    def window_radius(self) -> int:
        return 8 if self.sift else 4


STEPS: Mapping[str, type[Method]] = {
    "savgol": SavitzkyGolay,
    "msc": MSC,
    "snv": SNV,
    "baseline": LinearBaseline,
    "asls": AsLS,
    "wavelet": WaveletDenoise,
    "haar": Haar,
    "drop": DropRanges,
    "features": Features,
}
Step = Annotated[Method, by_method(STEPS)]
