from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bandsift.evaluation.cluster_scores import match_clusters, score_clusters


def test_worked_values():
    # The mutual information is ln 2, and the entropies are ln 2 and 1.5 ln 2.
    assert score_clusters([0, 0, 1, 1], [0, 0, 1, 2]) == pytest.approx((0.571429, 0.8, 0.75), 1e-6)


def test_matching_keeps_the_names_and_is_not_greedy():
    truth = ["oat"] * 5 + ["rye"] * 4 + ["oat"] * 4
    clusters = [7] * 9 + [3] * 4
    assert match_clusters(truth, clusters) == {7: "rye", 3: "oat"}


def test_a_cluster_is_not_matched_to_a_class_that_it_never_touches():
    truth, clusters = [1] * 6 + [10], [0] * 5 + [1, 0]
    assert match_clusters(truth, clusters) == {0: 1}


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), max_size=30))
def test_matched_accuracy_is_the_best_of_all_renamings(pairs):
    truth, clusters = np.array([(0, 0), (1, 0), *pairs]).T
    best = max((np.array(names)[clusters] == truth).mean() for names in permutations(range(4)))
    assert score_clusters(truth, clusters).matched_accuracy == pytest.approx(best)


def test_fewer_than_two_classes_give_no_scores():
    assert np.isnan(score_clusters([], [])).all()
    assert np.isnan(score_clusters([4, 4], [0, 1])).all()
    assert match_clusters([], []) == {}
