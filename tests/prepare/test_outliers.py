import numpy as np
import pandas as pd
from sklearn.utils.estimator_checks import parametrize_with_checks

from bandsift.prepare import ClassIsolationForest


@parametrize_with_checks([ClassIsolationForest(min_class_size=60)])
def test_is_a_scikit_learn_estimator(estimator, check):
    check(estimator)


def test_each_class_is_judged_alone_and_small_ones_are_spared():
    labels = np.repeat([1, 2, 3], [100, 40, 10])
    spectra = np.random.default_rng(0).normal(50 * labels[:, None], 1, (150, 6))
    spectra[[3, 105, 145]] += 20
    forest = ClassIsolationForest(random_state=0).fit(spectra, labels)
    assert np.bincount(labels[forest.outliers_], minlength=4).tolist() == [0, 5, 2, 0]
    assert forest.outliers_[[3, 105]].all()
    assert np.isnan(forest.scores_[labels == 3]).all()


def test_a_fault_in_a_few_bands_is_found(pines):
    spectra = pines[0][pines[1] == 14][::6][:200].copy()
    spectra[:4, 60:70] *= 1.5
    assert ClassIsolationForest(random_state=0).fit(spectra, np.zeros(200)).outliers_[:4].all()


def test_the_octane_samples_with_alcohol_are_found(shared):
    spectra = pd.read_csv(shared / "data/table_octane_outliers/octane_derived.csv").to_numpy()
    alcohol = {24, 25, 35, 36, 37, 38}
    for seed in range(5):
        forest = ClassIsolationForest(random_state=seed).fit(spectra, np.zeros(39))
        assert forest.outliers_.sum() == 2
        assert set(np.flatnonzero(forest.outliers_)) <= alcohol
        # The six resemble each other, which hides some of them from any Isolation Forest.
        assert len(alcohol & set(np.argsort(-forest.scores_)[:6])) >= 5
