"""Nested parameters give the stage that its constructor would, and are validated in `fit`."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import FitFailedWarning
from sklearn.model_selection import GridSearchCV

from pllay_ref import Cubical, Grid, Landscape, PointDTM, Sequential, nn
from pllay_ref.sklearn import PLLayClassifier, StageTransformer

RNG = np.random.default_rng(0)
SERIES, LABELS = RNG.random((12, 6)), np.arange(12) % 2
QUICK = {"units": 2, "samples": 4, "k_max": 1, "epochs": 2, "random_state": 0}


def test_a_setting_that_follows_from_another_follows_it_unless_it_was_given():
    def max_dim(stage, *steps):
        transformer = StageTransformer(Sequential(stage))
        for step in steps:
            transformer = clone(transformer.set_params(**step))
        return transformer.stage[0].max_dim

    ndim, keep = {"stage__0__ndim": 3}, {"stage__0__max_dim": 1}
    assert (
        max_dim(Cubical(2), ndim) == max_dim(Cubical(2), {"stage__0__essential": "max"}, ndim) == 2
    )
    assert max_dim(Cubical(2, 1), ndim, {"stage__0__max_dim": None}) == 2
    assert max_dim(Cubical(2, 1), ndim) == 1
    assert max_dim(Cubical(2), keep, ndim) == max_dim(Cubical(2), keep | ndim) == 1


def test_random_state_decides_the_result_of_a_topology_that_learns():
    model = PLLayClassifier(Sequential(nn.Dense(6, 5, rng=0), Cubical(1)), **QUICK)

    def scores(**params):
        return clone(model).set_params(**params).fit(SERIES, LABELS).predict_proba(SERIES)

    assert (scores(topology__0__units=5) == scores()).all()
    assert (scores(**model.get_params()) == scores()).all()
    assert (scores(topology__0__units=8) == scores(topology__0__units=8)).all()
    assert (scores(topology__0__units=8) != scores()).any()


@pytest.mark.filterwarnings("ignore:One or more of the test scores")
@pytest.mark.parametrize("invalid", [{"topology__max_dim": [-1, 0]}, {"topology__ndim": [1.0, 1]}])
def test_an_invalid_value_costs_a_search_only_its_own_fits(invalid):
    search = GridSearchCV(PLLayClassifier(Cubical(1), **QUICK), invalid, cv=2)
    with pytest.warns(FitFailedWarning, match="dim must be"):
        search.fit(SERIES, LABELS)
    assert np.isnan(search.cv_results_["mean_test_score"]).tolist() == [True, False]


def test_settings_that_are_valid_only_together_are_set_at_once_or_in_turn():
    start = StageTransformer(PointDTM(Grid([(0, 1)], (3,)), 0.5))
    bounds, shape = {"stage__at__bounds": [(0, 1), (0, 2)]}, {"stage__at__shape": (2, 4)}
    halfway = clone(clone(start).set_params(**shape))
    assert halfway.get_params()["stage__at__shape"] == (2, 4)
    assert halfway.get_params().keys() == start.get_params().keys()
    with pytest.raises(ValueError, match="bounds has shape"):
        halfway.fit(RNG.random((2, 5, 2)))
    for done in halfway.set_params(**bounds), clone(start).set_params(**bounds, **shape):
        assert done.stage.at == Grid([(0, 1), (0, 2)], (2, 4))


def test_a_part_that_is_replaced_takes_its_refused_settings_along():
    transformer = StageTransformer(Sequential(Cubical(1), Landscape([0.5], 1, dims=(0,))))
    transformer.set_params(stage__1__k_max=0)
    transformer.set_params(stage__1=Landscape([0.4, 0.5], 3), stage__1__dims=(0,))
    assert transformer.fit_transform(SERIES).shape == (12, 6)
