"""A checkpoint gives the same outputs in a module that was fitted on other data."""

import copy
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

from torch.optim import swa_utils  # noqa: E402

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


def through_a_file(state):
    file = io.BytesIO()
    torch.save(state, file)
    file.seek(0)
    return torch.load(file, weights_only=True)


@pytest.mark.parametrize("assign", [False, True])
@pytest.mark.parametrize("fit", [pllay, slay, perslay, image, own])
def test_loading_gives_the_same_outputs(fit, assign):
    trained, fresh = (torch.nn.Sequential(StageModule(fit(x))) for x in (CLOUDS, OTHERS))
    x, state = torch.tensor(CLOUDS), through_a_file(trained.state_dict())
    fresh.load_state_dict(state, assign=assign)
    assert trained(x).std(0).any() and torch.equal(fresh(x), trained(x))
    np.testing.assert_array_equal(fresh[0].to_stage()(CLOUDS), trained(x).detach())
    assert list(state) == list(trained.state_dict()) == list(fresh.state_dict())


@pytest.mark.parametrize("fit", [pllay, slay, perslay, image, own])
def test_a_functional_call_reads_the_fitted_numbers_and_leaves_the_module_alone(fit):
    trained, other, x = StageModule(fit(CLOUDS)), StageModule(fit(OTHERS)), torch.tensor(CLOUDS)
    before = other(x)
    assert torch.equal(torch.func.functional_call(other, trained.state_dict(), x), trained(x))
    assert torch.equal(other(x), before) and not torch.equal(before, trained(x))


def test_each_module_of_a_stack_keeps_its_own_fit():
    modules, x = [StageModule(pllay(c)) for c in (CLOUDS, 2 * CLOUDS)], torch.tensor(CLOUDS)
    base, state = copy.deepcopy(modules[0]).to("meta"), torch.func.stack_module_state(modules)
    found = torch.vmap(lambda state: torch.func.functional_call(base, state, x))(state)
    found.sum().backward()
    for i, module in enumerate(modules):
        assert torch.equal(found[i], module(x))
        (slope,) = torch.autograd.grad(module(x).sum(), module.get_parameter("1_sigma"))
        assert slope.any() and torch.equal(state[0]["1_sigma"].grad[i], slope)


def test_a_derivative_by_a_buffer_is_an_error_and_never_zero():
    module, x = StageModule(pllay(CLOUDS)), torch.tensor(CLOUDS)
    slope = torch.func.grad(lambda state: torch.func.functional_call(module, state, x).sum())
    with pytest.raises(NotImplementedError, match="no derivative by its settings"):
        slope(module.state_dict())


@pytest.mark.parametrize("convert", ["half", "bfloat16", "float", "share_memory"])
def test_a_conversion_does_not_round_the_fitted_numbers(convert):
    stage = image(1e6 + CLOUDS * 1e5)  # beyond float16
    model, x = torch.nn.Sequential(StageModule(stage)), torch.tensor(CLOUDS * 1e5)
    np.testing.assert_array_equal(getattr(model, convert)()(x), stage(x.numpy()))


def test_a_module_from_the_meta_device_gets_its_values_back():
    stage, x = pllay(CLOUDS), torch.tensor(CLOUDS)
    with torch.device("meta"):
        module = StageModule(stage)
    assert "PLLay(" in repr(module)
    module.to_empty(device="cpu").reset_parameters()
    np.testing.assert_array_equal(module(x).detach(), stage(CLOUDS))


def layer(units=3, samples=4, k_max=2):
    return StageModule(PLLay(Landscape(np.linspace(0, 1, samples), k_max), units))


@pytest.mark.parametrize("other", [{"units": 7}, {"units": 1}, {"samples": 5}, {"k_max": 3}])
def test_a_checkpoint_of_another_size_is_refused(other):
    module, state = layer(), layer(**other).state_dict()
    with pytest.raises(RuntimeError, match="size mismatch"):
        module.load_state_dict(state)
    if "samples" not in other:  # with its own t, that one is a whole layer
        with pytest.raises(ValueError, match="must have shape"):
            torch.func.functional_call(module, state, torch.zeros(2, 1, 2))


def test_a_checkpoint_that_has_lost_a_fitted_number_is_refused():
    state = layer().state_dict()
    del state["setting_scale"]
    with pytest.raises(RuntimeError, match=r"Missing key.*setting_scale"):
        layer().load_state_dict(state)


def test_the_names_of_the_buffers_are_a_stored_format():
    stage = Sequential(PointDTM(Grid([(0, 1)], (3,)), 0.5), Cubical(1), Landscape([1], 2))
    assert {key: a.tolist() for key, a in StageModule(stage).state_dict().items()} == {
        "setting_0_at_bounds": [[0, 1]],
        "setting_0_m0": 0.5,
        "setting_2_t": [1],
    }


def test_a_whole_number_of_a_users_own_stage_is_loaded_too():
    module = StageModule(Shrink(2))
    module.load_state_dict(StageModule(Shrink(255)).state_dict())
    assert repr(module.to_stage().size) == "255" and "size=255" in repr(module)


@pytest.mark.parametrize("moving", [False, True])
def test_pytorchs_own_average_of_a_model_is_that_model(moving):
    module, x = StageModule(slay(CLOUDS)), torch.tensor(CLOUDS)
    rule = swa_utils.get_ema_multi_avg_fn(0.9) if moving else None
    average = swa_utils.AveragedModel(module, multi_avg_fn=rule, use_buffers=True)
    for _ in range(3):
        average.update_parameters(module)
    assert torch.equal(average(x), module(x))


def test_checkpoints_can_be_averaged():
    trained, fresh = StageModule(pllay(CLOUDS)), StageModule(pllay(OTHERS))
    fresh.load_state_dict({key: sum([0.1 * a] * 10) for key, a in trained.state_dict().items()})
    torch.testing.assert_close(fresh(torch.tensor(CLOUDS)), trained(torch.tensor(CLOUDS)))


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
def test_every_stage_reads_its_buffers(name):
    stage = oracle.RECORDS[name].case(oracle.Draw(0)).stage
    module = StageModule(stage)
    assert list(module.state_dict()) == [*dict(module.named_parameters()), *module._buffers]
    state = {key: 0.75 * tensor for key, tensor in module.state_dict().items()}
    module.load_state_dict(state)
    torch.testing.assert_close(dict(StageModule(module.to_stage()).state_dict()), state)
