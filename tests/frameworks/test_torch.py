import copy

import numpy as np
import pytest

from pllay_ref import (
    DTM,
    Cubical,
    Grid,
    Landscape,
    Parallel,
    PLLay,
    PointDTM,
    Rips,
    Sequential,
    oracle,
)
from pllay_ref._nested.padded import pad

torch = pytest.importorskip("torch")

from pllay_ref.frameworks.torch import StageModule, candidate  # noqa: E402

RNG = np.random.default_rng(0)
GRID = Grid([(0, 1)] * 2, (5, 4))
LAYER = PLLay(Landscape(np.linspace(0.1, 0.8, 7), 2), 3, rng=0)


@pytest.mark.parametrize("name", oracle.RECORDS)
def test_every_stage_works_as_a_module(name):
    for traits, dtype in (([], np.float64), (["ragged"], np.float32)):
        stage, x = oracle.RECORDS[name].case(oracle.Draw(0, traits, size=4))
        module = StageModule(stage)

        def function(x, params, module=module):
            named = {key.replace(".", "_"): value for key, value in params.items()}
            return torch.func.functional_call(module, named, (x,))

        report = oracle.compare(stage, candidate(function, stage.params), x, dtype)
        assert report.ok and not report.unoffered, str(report)


def test_modules_compose_through_padded_diagrams_in_any_order():
    x = torch.tensor(RNG.random((2, 5, 4)), requires_grad=True)
    bars, layer = StageModule(Cubical(2)), StageModule(LAYER)
    layer(bars(x).flip(-2)).sum().backward()
    y, pullback = Sequential(Cubical(2), LAYER).vjp(x.detach().numpy())
    expected = pullback(np.ones_like(y))
    assert expected.input.any()
    np.testing.assert_allclose(x.grad, expected.input, atol=1e-15)
    np.testing.assert_allclose(layer.sigma.grad, expected.params["1.sigma"], atol=1e-15)


def test_a_module_trains_and_hands_its_stage_back():
    stage, x = Sequential(PointDTM(GRID, 0.2), Cubical(2), LAYER), RNG.random((4, 9, 2))
    before = stage(x)
    model = torch.nn.Sequential(StageModule(stage), torch.nn.Linear(3, 1)).float()
    optimizer, losses = torch.optim.SGD(model.parameters(), 0.02), []
    for _ in range(20):
        optimizer.zero_grad()
        loss = (model(torch.tensor(x).float()) - 1).square().mean()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    assert losses[-1] < losses[0] / 2
    trained = model[0].to_stage()(x)
    assert np.array_equal(stage(x), before) and not np.allclose(trained, before)
    fresh = StageModule(stage)
    fresh.load_state_dict(copy.deepcopy(model[0]).state_dict())
    np.testing.assert_array_equal(fresh(torch.tensor(x)).detach(), trained)


def test_a_shared_layer_is_one_parameter_with_the_sum_of_the_gradients():
    bars = torch.tensor(pad(Cubical(2)(RNG.random((5, 4)))))
    once, twice = StageModule(LAYER), StageModule(Parallel(LAYER, LAYER))
    for module in (once, twice):
        module(bars).sum().backward()
    assert len(list(twice.parameters())) == 3 and once.mu.grad.any()
    np.testing.assert_allclose(getattr(twice, "0_mu").grad, 2 * once.mu.grad)


def test_integer_input_gives_floating_output_and_other_input_is_refused():
    assert StageModule(Rips())(torch.tensor([[0, 0], [1, 1]]))[0, 0, 1] == pytest.approx(2**0.5)
    with pytest.raises(TypeError, match="expected a tensor"):
        StageModule(Rips())(np.zeros((2, 2)))


def test_a_detached_function_is_a_wrong_gradient_not_a_crash():
    stage, x = DTM(GRID, 0.3), (RNG.random((6, 2)), RNG.random(6))
    module = StageModule(stage)
    for function in (lambda x: module(x).detach(), lambda x: module((x[0], x[1].detach()))):
        assert oracle.compare(stage, candidate(function), x).findings[0].check == "gradient"


def test_whole_numbers_come_out_in_the_default_type():
    stage = Sequential(Cubical(2), PLLay(Landscape([1, 2], 1), 2, rng=0))
    assert StageModule(stage)(torch.eye(3, dtype=torch.uint8)).dtype == torch.float32
