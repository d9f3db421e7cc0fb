import numpy as np
import pytest
from scipy.special import softmax
from sklearn.metrics import log_loss

from bandsift.classification.deep.heads import cross_entropy, tune_head, vote
from bandsift.optimize.registry import OPTIMIZERS

RNG = np.random.default_rng(0)
HEAD = RNG.normal(size=(6, 3)).astype(np.float32)
FEATURES = RNG.normal(size=(40, 5)).astype(np.float32)
CLASSES = np.arange(40) % 3


def test_cross_entropy_equals_scikit_learns():
    expected = log_loss(CLASSES, softmax(FEATURES @ HEAD[:5] + HEAD[5], axis=1))
    assert cross_entropy(HEAD, FEATURES, CLASSES) == pytest.approx(expected, rel=1e-5)


def test_probabilities_are_summed_rather_than_votes_counted():
    heads = np.log([[[1, 1], [0.6, 0.4]], [[1, 1], [0.6, 0.4]], [[1, 1], [0.03, 0.97]]])
    np.testing.assert_allclose(vote(heads, np.zeros((3, 1, 1))), [[0.41, 0.59]])


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_tuning_stays_near_the_head_and_never_raises_its_objective(optimizer):
    result = tune_head(
        HEAD, FEATURES, CLASSES, optimizer=optimizer, population=8, iterations=5, random_state=0
    )
    assert result.cost == pytest.approx(cross_entropy(result.candidate, FEATURES, CLASSES))
    assert (np.diff([cross_entropy(HEAD, FEATURES, CLASSES), *result.history]) <= 1e-12).all()
    assert np.abs(result.candidate - HEAD).max() <= HEAD.std() / 2 + 1e-6
