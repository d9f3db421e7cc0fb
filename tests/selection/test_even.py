import numpy as np
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from bandsift.selection import EvenSelector


@parametrize_with_checks([EvenSelector(), EvenSelector(1)])
def test_is_a_scikit_learn_estimator(estimator, check):
    check(estimator)


def test_takes_the_middle_of_equal_stretches():
    spectra = np.zeros((2, 15))
    assert EvenSelector(3).fit(spectra).get_support(indices=True).tolist() == [2, 7, 12]
    assert all(EvenSelector(n).fit(spectra).support_.sum() == n for n in range(1, 16))
    with pytest.warns(UserWarning, match="only 15"):
        assert EvenSelector(16).fit(spectra).support_.all()
