import numpy as np
from scipy import stats

from bandsift.evaluation.uncertainty import Trial, estimate_accuracy, estimate_difference, holm


def trial(values, start=0, n_train=100):
    return Trial(start + np.arange(len(values)), np.array(values, dtype=float), n_train)


def test_holm_follows_a_worked_example():
    adjusted = holm([0.01, np.nan, 0.04, 0.03, 0.005])
    np.testing.assert_allclose(adjusted, [0.03, np.nan, 0.06, 0.06, 0.02])


def test_one_split_gives_the_paired_t_test_over_groups():
    random = np.random.default_rng(0)
    first, second, groups = random.random(120) < 0.8, random.random(120) < 0.6, np.arange(120) // 4
    found = estimate_difference([trial(first)], [trial(second)], groups)
    peer = stats.ttest_rel(first.reshape(-1, 4).mean(axis=1), second.reshape(-1, 4).mean(axis=1))
    np.testing.assert_allclose([found.low, found.high], peer.confidence_interval())
    assert np.isclose(found.p, peer.pvalue)


def test_varying_splits_give_the_corrected_resampled_t():
    trials = [trial(np.arange(1000) < n, 1000 * i, 500) for i, n in enumerate((700, 750, 800))]
    found = estimate_accuracy(trials, np.arange(3000))
    margin = 4.302653 * 0.05 * np.sqrt(1 / 3 + 2)
    np.testing.assert_allclose(found[:3], [0.75, 0.75 - margin, 1], rtol=1e-6)


def test_repeating_one_split_does_not_narrow_the_interval():
    once = [trial(np.arange(50) < 40)]
    np.testing.assert_allclose(*(estimate_accuracy(t, np.arange(50)) for t in (once * 30, once)))


def test_a_perfect_score_on_five_fruits_is_not_certain():
    found = estimate_accuracy([trial(np.ones(100))], np.arange(100) // 20)
    assert np.isclose(found.low, 5 / (5 + 1.959964**2))


def test_equal_methods_are_rarely_called_different():
    random, alarms = np.random.default_rng(0), 0
    for _ in range(200):
        # A method gets the same samples right each time, so repeats are far from independent.
        right = (random.random((2, 100)) < 0.8).astype(float)
        tests = [np.sort(random.permutation(100)[:30]) for _ in range(10)]
        first, second = ([Trial(t, own[t], 70) for t in tests] for own in right)
        alarms += estimate_difference(first, second, np.arange(100)).p < 0.05
    assert alarms <= 14


def test_methods_that_always_agree_are_not_certainly_equal():
    same = [trial(np.arange(60) < 50)]
    assert estimate_difference(same, same, np.arange(60)) == (0, -0.05, 0.05, 1)
