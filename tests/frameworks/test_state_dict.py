"""A checkpoint gives the same outputs in a module that was fitted on other data."""

import io

import numpy as np
import pytest

from pllay_ref import (
    Cubical,
    Gradients,
    Grid,
    Landscape,
    Parallel,
    PersistenceImage,
    PersLay,
    PLLay,
    PointDTM,
    Rips,
    Sequential,
    SLay,
    Stage,
    nn,
    oracle,
)

torch = pytest.importorskip("torch")

from pllay_ref.frameworks.torch import StageModule  # noqa: E402

RNG = np.random.default_rng(0)
CLOUDS, OTHERS = RNG.random((6, 12, 2)), 30 * RNG.random((4, 9, 2)) + 5


class Shrink(Stage):
    """A stage of the user's own, with a fitted setting and one that no file can hold."""

    def __init__(self, size, rounding=np.float64):
        self.size, self.rounding = size, rounding

    def vjp(self, x):
        return self.rounding(x / self.size), lambda dy: Gradients(dy / self.size, {})


def pllay(clouds):
    topology = Sequential(PointDTM(Grid.around(clouds, (6, 5)), 0.2), Cubical(2))
    return Sequential(topology, PLLay.fit(topology(clouds), 3))


def slay(clouds):
    front = Sequential(Rips(), SLay.fit(Rips()(clouds), 3))
    return Sequential(front, nn.Standardize.fit(front(clouds)))


def perslay(clouds):
    return Sequential(Rips(), PersLay.fit(Rips()(clouds), 3))


def image(clouds):
    return Sequential(Rips(), PersistenceImage.fit(Rips()(clouds)))


def own(clouds):
    topology = Sequential(Shrink(clouds.max()), Rips())
    return Sequential(topology, PLLay.fit(topology(clouds), 3))


def as_many_samples_as_clouds(clouds):
    return Sequential(Rips(), PLLay(Landscape(np.linspace(0.1, 0.5, len(clouds)), 2), 3))


def through_a_file(state):
    file = io.BytesIO()
    torch.save(state, file)
    file.seek(0)
    return torch.load(file, weights_only=True)


@pytest.mark.parametrize("assign", [False, True])
@pytest.mark.parametrize("fit", [pllay, slay, perslay, image, own, as_many_samples_as_clouds])
def test_loading_gives_the_same_outputs(fit, assign):
    trained, fresh = (torch.nn.Sequential(StageModule(fit(x))) for x in (CLOUDS, OTHERS))
    x, state = torch.tensor(CLOUDS), through_a_file(trained.state_dict())
    fresh.load_state_dict(state, assign=assign)
    assert trained(x).std(0).any() and torch.equal(fresh(x), trained(x))
    np.testing.assert_array_equal(fresh[0].to_stage()(CLOUDS), trained(x).detach())
    assert list(state) == list(trained.state_dict()) == list(fresh.state_dict())


def test_a_state_dict_of_parameters_alone_loads_and_leaves_the_settings():
    # The first release wrote this for the stage below.
    released = {"1_logits": [[[0.0], [0.0]]], "1_mu": [[0.5, 0, 0, 0]], "1_sigma": [[1.0, 2, 3, 4]]}
    module = StageModule(Sequential(Cubical(2), PLLay(Landscape([0.25, 0.5], 1), 1)))
    module.load_state_dict({key: torch.tensor(value) for key, value in released.items()})
    assert module(torch.zeros(2, 2)).item() == 1 * (0.25 - 0.5) + 2 * 0.5


def test_the_names_of_the_settings_are_a_stored_format():
    module = StageModule(
        Sequential(PointDTM(Grid([(0, 1)], (3,)), 0.5), Cubical(1), Landscape([1], 2))
    )
    stored = {
        "setting_0_at_bounds": [[2.0, 3.0]],
        "setting_0_at_shape": [4],
        "setting_0_m0": 0.25,
        "setting_2_t": [0.5, 0.75],
        "setting_2_dims": [0],
    }
    module.load_state_dict({key: torch.tensor(value) for key, value in stored.items()})
    dtm, _, landscape = module.to_stage().stages
    assert (dtm.at, dtm.m0) == (Grid([(2, 3)], (4,)), 0.25)
    assert (landscape.t.tolist(), landscape.dims) == ([0.5, 0.75], (0,))


def test_checkpoints_can_be_averaged():
    trained, fresh = StageModule(pllay(CLOUDS)), StageModule(pllay(OTHERS))
    fresh.load_state_dict({key: (a + a) / 2 for key, a in trained.state_dict().items()})
    assert torch.equal(fresh(torch.tensor(CLOUDS)), trained(torch.tensor(CLOUDS)))


def test_what_is_shared_stays_shared():
    def twice(clouds):
        first, second = (PLLay.fit(Rips()(clouds), 2) for _ in range(2))
        second.params = first.params
        return StageModule(Parallel(first, first, second))

    module = twice(OTHERS)
    module.load_state_dict(twice(CLOUDS).state_dict())
    first, again, second = module.to_stage().stages
    assert first is again and first.params["mu"] is second.params["mu"]


def test_a_checkpoint_of_another_pipeline_is_refused():
    with pytest.raises(RuntimeError, match=r"Unexpected key.*setting_threshold"):
        StageModule(Cubical(2)).load_state_dict(StageModule(Rips()).state_dict())


@pytest.mark.parametrize("name", oracle.RECORDS)
def test_every_stage_takes_the_settings_of_another_of_its_kind(name):
    cases = (oracle.RECORDS[name].case(oracle.Draw(seed)) for seed in (0, 1))
    saved, other = (StageModule(case.stage) for case in cases)
    other.load_state_dict(saved.state_dict())
    torch.testing.assert_close(other.state_dict(), saved.state_dict())
