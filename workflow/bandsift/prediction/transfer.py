"""A saved model, adapted to a second instrument or season from a few samples."""

from copy import copy, deepcopy
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from bandsift.errors import InputError
from bandsift.evaluation.errors import root_mean_square
from bandsift.evaluation.margins import COVERAGE
from bandsift.instruments.choice import (
    STANDARDISATIONS,
    Choice,
    Standards,
    choose_correction,
    expect_spectra,
)
from bandsift.instruments.corrections import TransferMap, leave_as_is
from bandsift.instruments.space import Space
from bandsift.prediction.model import Model, QuantityDescription, TransferDescription
from bandsift.prediction.pipeline import Pipeline
from bandsift.preprocessing.axis import FEWEST_IN_SPECTRUM
from bandsift.surroundings import Surroundings

FEWEST_STANDARDS, MOST_STANDARDS = 3, 1000
# The standards' errors are tried on about this many training spectra, to see if classes change.
TRIALS, TRIALS_WITH_WINDOW = 1000, 100
CLASS_TIE_BREAK = 0.02
# A line through the values must cut their squared error to this share.
LINE_MUST_LEAVE = 0.7
NO_LINE = np.array([1.0, 0.0])


class Transfer(NamedTuple):
    """The new model, and each correction's error on the standards that it did not see."""

    model: Model
    errors: dict[str, float]
    blended_error: float


def transfer_model(model: Model, standards: Standards, source: str = "") -> Transfer:
    """`source` names the second instrument's table in the new model's description."""
    about, pipeline = model
    check_transferable(model)
    check_standards(standards)
    first, targets, quantity = standards.first, standards.targets, about.quantity
    expected = first
    if expected is None:
        assert targets is not None
        expected = expect_spectra(pipeline.drift, targets, are_classes=not quantity)
    judge = (_ValueJudge if quantity else _ClassJudge)(pipeline, standards)
    training = pipeline.drift.spectra_
    choice = choose_correction(standards, expected, training, judge.losses, judge.tie_break)
    errors = dict(zip(choice.weights, map(judge.error, choice.candidates), strict=True))
    weights, line = dict(choice.weights), NO_LINE
    blended = judge.error(choice.held_out)

    if isinstance(judge, _ValueJudge) and quantity:
        line, blended, errors["slope and bias"] = judge.fit_line(choice)
        weights["slope and bias"] = float(line is not NO_LINE)
        quantity = _widen(quantity, standards, blended)

    adapted = copy(pipeline)
    readout = pipeline.transfer.readout_ if pipeline.transfer else None
    adapted.transfer = TransferMap().assemble(choice.linear, line, readout)
    _adapt_detector(adapted, pipeline, standards, choice.held_out)
    imitate = STANDARDISATIONS[choice.closest](standards.second, expected).apply
    misses = standards.second - imitate(expected)
    count = standards.groups.max() + 1
    if first is None:
        # Within the major directions, a sample's own nature cannot be told from an error.
        space = Space(imitate(training))
        misses = standards.second - space.major_part(standards.second)
    adapted.drift = pipeline.drift.moved(imitate, misses * np.sqrt((count + 1) / (count - 1)))
    changes = {
        "quantity": quantity,
        "lowest": imitate(training).min(axis=0).tolist(),
        "highest": imitate(training).max(axis=0).tolist(),
        "transfer": TransferDescription(
            source=source,
            n_samples=count,
            weights={name: weight for name, weight in weights.items() if weight},
            expected_error=(quantity.rmse or 0) if quantity else blended,
        ),
    }
    return Transfer(Model(about.model_copy(update=changes), adapted), errors, blended)


def with_whole_input(model: Model) -> Model | None:
    """A model of few channels, made to take whole spectra; or None for any other model.

    Whole spectra show far better how two instruments differ.
    """
    about, check, pipeline = model.about, model.pipeline.drift, copy(model.pipeline)
    if check.whole_ is None or len(check.axis_) < FEWEST_IN_SPECTRUM:
        return None
    pipeline.drift, spectra = check.whole_, check.whole_.spectra_
    pipeline.transfer = TransferMap().assemble(
        leave_as_is(spectra, spectra), NO_LINE, check.readout_
    )
    changes = {
        "bands": check.numbers_.tolist(),
        "wavelengths": about.wavelengths and check.axis_.tolist(),
        "widths": None,
    }
    return Model(about.model_copy(update=changes), pipeline)


def check_transferable(model: Model) -> None:
    if model.about.transfer:
        raise InputError("This model was already transferred. Start from the original one.")
    if model.pipeline.drift is None:
        raise InputError(
            "This model holds no sample of its training spectra, which a transfer needs. It is "
            "from an earlier release, or had under ten samples. Run its study again."
        )


def check_standards(standards: Standards) -> None:
    if (count := standards.groups.max(initial=-1) + 1) < FEWEST_STANDARDS:
        raise InputError(
            f"A transfer needs at least {FEWEST_STANDARDS} different samples, and about ten are "
            f"advised, but there are {count}."
        )
    if len(standards.second) > MOST_STANDARDS:
        raise InputError(
            f"A transfer takes at most {MOST_STANDARDS:,} spectra, but there are "
            f"{len(standards.second):,}. With so many, train a new model."
        )


def _answer(pipeline: Pipeline, spectra: NDArray) -> NDArray:
    """A model with a window sees each spectrum amid copies of itself."""
    radius = pipeline.radius
    return pipeline.answer(spectra, Surroundings.flat(spectra, radius) if radius else None)[0]


class _ValueJudge:
    """Compares values with the first instrument's or, without its spectra, with the references."""

    tie_break = 0.0

    def __init__(self, pipeline: Pipeline, standards: Standards) -> None:
        self.pipeline, self.standards = pipeline, standards
        first = standards.first
        self.wanted = np.asarray(standards.targets) if first is None else self.values(first)

    def values(self, spectra: NDArray) -> NDArray:
        return _answer(self.pipeline, spectra)

    def losses(self, corrected: NDArray) -> NDArray:
        return (self.values(corrected) - self.wanted) ** 2

    def error(self, corrected: NDArray) -> float:
        return float(np.sqrt(self.losses(corrected).mean()))

    def fit_line(self, choice: Choice) -> tuple[NDArray, float, float]:
        """Slope and bias after the blend, if they clearly help.

        Returns the line, the held-out error that goes with it, and the error with a line.
        """
        second, folds = self.standards.second, self.standards.folds
        plain, lined = self.values(choice.held_out), np.empty(len(second))
        for fold, linear in enumerate(choice.fold_maps):
            values, held = self.values(linear.apply(second)), folds == fold
            lined[held] = np.polyval(_line(values[~held], self.wanted[~held]), values[held])
        with_line, without = (root_mean_square(own - self.wanted) for own in (lined, plain))
        if with_line**2 >= LINE_MUST_LEAVE * without**2:
            return NO_LINE, without, with_line
        return _line(self.values(choice.linear.apply(second)), self.wanted), with_line, with_line


def _line(values: NDArray, wanted: NDArray) -> NDArray:
    """Least squares, with the slope drawn towards 1 as far as the samples leave it in doubt."""
    centred, errors = values - values.mean(), wanted - values
    slope = 1 + centred @ errors / (centred @ centred + 10 * errors.var() or 1)
    return np.array([slope, wanted.mean() - slope * values.mean()])


class _ClassJudge:
    """Ten samples' classes say little, so each one's error is tried on many training spectra.

    Without first spectra there are no errors, and the references are all that there is.
    """

    tie_break = CLASS_TIE_BREAK

    def __init__(self, pipeline: Pipeline, standards: Standards) -> None:
        self.pipeline, self.standards = pipeline, standards
        trials, training = (
            TRIALS_WITH_WINDOW if pipeline.radius else TRIALS,
            pipeline.drift.spectra_,
        )
        shape = len(standards.second), -(-trials // len(standards.second))
        rows = np.resize(np.random.default_rng(0).permutation(len(training)), shape)
        self.probes, self.classes = training[rows], _answer(pipeline, training)[rows]

    def losses(self, corrected: NDArray) -> NDArray:
        if self.standards.first is None:
            return 1.0 * (_answer(self.pipeline, corrected) != self.standards.targets)
        tried = self.probes + (corrected - self.standards.first)[:, None]
        classes = _answer(self.pipeline, tried.reshape(-1, tried.shape[2]))
        return np.mean(classes.reshape(self.classes.shape) != self.classes, axis=1)

    def error(self, corrected: NDArray) -> float:
        return float(self.losses(corrected).mean())


def _widen(
    quantity: QuantityDescription, standards: Standards, error: float
) -> QuantityDescription:
    """With the RMSE and the intervals to expect on the second instrument.

    With pairs, `error` is a disagreement, which adds to the model's own error. Reference values
    show the whole error, but never count as less than the model's own, which rests on more samples.
    """
    added, whole = (0, error) if standards.first is None else (error, 0)
    rmse, margins = max(np.hypot(quantity.rmse or 0, added), whole), quantity.margins
    if margins:
        student = stdtrit(standards.groups.max(), (1 + COVERAGE) / 2)
        widths = np.maximum(np.hypot(margins.widths, student * added), student * whole)
        margins = margins._replace(widths=tuple(widths.tolist()))
    return quantity.model_copy(update={"rmse": float(rmse), "margins": margins})


def _adapt_detector(
    adapted: Pipeline, pipeline: Pipeline, standards: Standards, corrected: NDArray
) -> None:
    """Widen its limit by as much as the corrected standards lie farther out than they should."""
    name = "detector" if pipeline.detector else "model"
    detector = deepcopy(getattr(pipeline, name))

    def squares(spectra: NDArray) -> NDArray:
        seen = pipeline.as_trained(spectra) if pipeline.detector else pipeline.measure(spectra)
        return (detector.distances(seen) / np.median(detector.held_out_distances_)) ** 2

    before = 0 if standards.first is None else squares(standards.first)
    growth = np.quantile(squares(corrected) - before, 0.75)
    setattr(adapted, name, detector.widen(np.sqrt(1 + max(growth, 0))))
