"""`StageModule` under PyTorch's everyday tools, and its guides for custom functions."""

import gc
import io
import weakref

import numpy as np
import pytest

from pllay_ref import (
    DTM,
    Cubical,
    Each,
    Gradients,
    Grid,
    Landscape,
    LowerStar,
    PLLay,
    PointDTM,
    Rips,
    Sequential,
    Stage,
    WassersteinLoss,
    closure,
    nn,
)

torch = pytest.importorskip("torch")

from torch.fx.experimental.proxy_tensor import make_fx  # noqa: E402
from torch.utils.checkpoint import checkpoint  # noqa: E402

from pllay_ref.frameworks.torch import StageModule  # noqa: E402

GRID = Grid([(0, 1)] * 2, (4, 3))
LAYER = Sequential(Cubical(2), PLLay(Landscape(np.linspace(0.1, 0.9, 7), 2), 3, "log", rng=0))


def random(*shape, seed=0):
    return torch.tensor(np.random.default_rng(seed).random(shape), requires_grad=True)


def gradient(function, x):
    return torch.autograd.grad(function(x).sum(), x)[0]


def network():
    torch.manual_seed(0)
    return torch.nn.Sequential(torch.nn.Conv2d(1, 1, 3), StageModule(LAYER), torch.nn.Linear(3, 2))


def test_pytorchs_own_gradient_check_passes():
    # It also pulls back twice, and with undefined cotangents.
    assert torch.autograd.gradcheck(StageModule(DTM(GRID, 0.4)), (random(5, 2), random(5, seed=1)))
    assert torch.autograd.gradcheck(StageModule(LAYER), random(4, 4))


def penalty(f, x):
    (slope,) = torch.autograd.grad(f(x), x, create_graph=True)
    (f(x) + slope.square().sum()).backward()


@pytest.mark.parametrize(
    "derivative",
    [
        penalty,
        torch.autograd.functional.hessian,
        lambda f, x: torch.autograd.functional.hvp(f, x, x),
        lambda f, x: torch.func.hessian(f)(x),
        lambda f, x: torch.func.jacrev(torch.func.grad(f))(x),
        lambda f, x: torch.func.jvp(f, (x,), (x,)),
    ],
)
def test_a_second_or_forward_derivative_is_an_error_and_never_zero(derivative):
    module = StageModule(PointDTM(GRID, 0.4))
    with pytest.raises(NotImplementedError, match="only a first derivative"):
        derivative(lambda x: module(x).sum(), random(5, 2))


def test_a_gradient_penalty_behind_the_stage_still_works():
    head, features = torch.nn.Linear(3, 1).double(), StageModule(LAYER)(random(4, 4))
    penalty(lambda x: head(x).tanh().sum(), features)
    assert head.weight.grad.any()


def test_complex_input_is_refused():
    with pytest.raises(TypeError, match=r"real numbers, not torch\.complex64"):
        StageModule(LAYER)(torch.ones(3, 3, dtype=torch.complex64))


def test_compiling_a_model_or_a_whole_step_changes_nothing():
    model, x = network(), random(2, 1, 7, 7).detach().float()

    def step(forward):
        model.zero_grad()
        forward(x).sum().backward()
        return [parameter.grad.clone() for parameter in model.parameters()]

    # This backend traces as the default one does, and needs no C++ compiler.
    expected = step(model)
    assert all(part.any() for part in expected)
    torch.testing.assert_close(step(torch.compile(model, backend="aot_eager")), expected)
    torch.testing.assert_close(torch.compile(step, backend="aot_eager")(model), expected)


def test_an_overflow_under_autocast_skips_the_step_and_training_goes_on():
    model, x = network(), random(2, 1, 7, 7).detach().float()
    optimizer, scaler = torch.optim.SGD(model.parameters(), 0.1), torch.amp.GradScaler("cpu")
    before, moved = model[1].to_stage().params["1.mu"], []
    for _ in range(8):
        optimizer.zero_grad()
        with torch.autocast("cpu", torch.float16):
            loss = model(x).float().sum()
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        moved.append((model[1].to_stage().params["1.mu"] != before).any())
    assert not moved[0] and moved[-1] and scaler.get_scale() < 2**16
    assert all(parameter.isfinite().all() for parameter in model.parameters())


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_the_output_has_the_inputs_type_but_is_float32_under_autocast(dtype):
    module, x = StageModule(LAYER), random(4, 4).to(dtype)
    assert module(x).dtype == gradient(module, x).dtype == dtype
    with torch.autocast("cpu", dtype):
        assert module(x).dtype == torch.float32 and gradient(module, x).dtype == dtype


def test_a_cotangent_of_filling_rows_is_ignored_even_if_it_is_not_finite():
    x = random(2, 5, 5)
    bars = StageModule(Cubical(2, essential="drop"))
    assert (bars(x).diff() == 0).any()
    slope = gradient(lambda x: bars(x).diff().sqrt(), x)
    assert slope.any() and slope.isfinite().all()


@pytest.mark.parametrize("stage", [LAYER, Cubical(2, essential="drop")], ids=["array", "diagrams"])
def test_function_transforms_agree_with_autograd(stage):
    module, x = StageModule(stage), random(2, 3, 5, 5)

    def loss(x):
        return module(x).square().sum()

    vmap, grad, expected = torch.func.vmap, torch.func.grad, gradient(loss, x)
    torch.testing.assert_close(vmap(module)(x), module(x))
    torch.testing.assert_close(vmap(vmap(module), in_dims=1, out_dims=1)(x), module(x))
    torch.testing.assert_close(grad(loss)(x), expected)
    torch.testing.assert_close(vmap(vmap(grad(loss)))(x), expected)
    torch.testing.assert_close(grad(lambda x: vmap(module)(x).square().sum())(x), expected)
    torch.testing.assert_close(gradient(vmap(loss), x), expected)


def test_jacobians_and_gradients_of_parameters_for_each_sample():
    module, x = StageModule(LAYER), random(3, 4, 4)
    jacobians = torch.stack([torch.autograd.functional.jacobian(module, sample) for sample in x])
    torch.testing.assert_close(torch.func.vmap(torch.func.jacrev(module))(x), jacobians)

    def loss(params, sample):
        return torch.func.functional_call(module, params, sample).sum()

    found = torch.func.vmap(torch.func.grad(loss), (None, 0))(dict(module.named_parameters()), x)
    mu = module.get_parameter("1_mu")
    expected = [torch.autograd.grad(module(sample).sum(), mu)[0] for sample in x]
    torch.testing.assert_close(found["1_mu"], torch.stack(expected))


def test_a_loss_takes_the_prediction_and_the_target_apart_or_as_a_pair():
    bars, loss = StageModule(Cubical(2)), StageModule(WassersteinLoss())
    x, target = random(2, 5, 5), random(2, 5, 5, seed=1).detach()
    expected = WassersteinLoss()((Cubical(2)(x.detach().numpy()), Cubical(2)(target.numpy())))
    for value in (loss(bars(x), bars(target)), loss((bars(x), bars(target)))):
        np.testing.assert_array_equal(value.detach(), expected)
    assert gradient(lambda x: loss(bars(x), bars(target)), x).any()


@pytest.mark.parametrize("batch", [list, tuple])
@pytest.mark.parametrize("sizes", [[5, 7], [4, 4, 4]])
def test_a_ragged_batch_is_a_list_or_what_split_gives(batch, sizes):
    points, weights = random(12, 2), random(12, seed=1)
    landscape, dtm = StageModule(Sequential(Rips(), LAYER.stages[1])), StageModule(DTM(GRID, 0.4))
    for module, inputs in ((landscape, [points]), (dtm, [points, weights])):
        split = [batch(tensor.split(sizes)) for tensor in inputs]
        together = module(*split)
        apart = torch.stack([module(*sample) for sample in zip(*split, strict=True)])
        torch.testing.assert_close(together, apart)
        slopes = [
            torch.autograd.grad(y.sum(), inputs, retain_graph=True) for y in (together, apart)
        ]
        torch.testing.assert_close(*slopes)


def test_a_tuple_is_a_batch_for_every_stage_that_takes_no_pair():
    x = random(5)
    each = Each([LowerStar(closure([(0, 1)])), LowerStar(closure([(0, 1), (1, 2)]))])
    assert StageModule(each)(x.split([2, 3])).shape[0] == 2
    assert torch.equal(torch.cat(StageModule(nn.ReLU())(x.split([2, 3]))), x)


def test_padded_diagrams_of_different_sizes_are_a_ragged_batch_too():
    bars, layer, x = StageModule(Cubical(2)), StageModule(LAYER.stages[1]), random(9, 5)
    found = gradient(lambda x: layer([bars(image) for image in x.split([2, 7])]), x)
    torch.testing.assert_close(found, gradient(lambda x: StageModule(LAYER)(x.split([2, 7])), x))


def test_a_second_argument_is_never_taken_for_a_second_sample():
    with pytest.raises(TypeError, match="Cubical takes one input, not 2"):
        StageModule(LAYER)(random(4, 4), random(4, 4))


def test_a_stage_of_the_users_own_gets_its_pair_as_a_tuple():
    class Difference(Stage):
        def vjp(self, x):
            assert type(x) is tuple
            return x[0] - x[1], lambda dy: Gradients((dy, -dy), {})

    module = StageModule(Sequential(Difference(), nn.ReLU()))
    assert torch.autograd.gradcheck(module, (random(3), random(3, seed=1)))


def test_writing_into_the_input_or_the_output_does_not_change_the_gradient():
    module, x = StageModule(LAYER), random(4, 4)
    copy = x.clone()
    y = module(copy).mul_(2)
    copy.zero_()
    torch.testing.assert_close(torch.autograd.grad(y.sum(), x)[0], 2 * gradient(module, x))


def test_checkpointing_and_inference_mode():
    module, x = StageModule(LAYER), random(4, 4)
    for reentrant in (False, True):
        x.grad = None
        checkpoint(module, x, use_reentrant=reentrant).sum().backward()
        torch.testing.assert_close(x.grad, gradient(module, x))
    with torch.inference_mode():
        y = module(x)
    assert not y.requires_grad and torch.equal(y, module(x))


def test_a_whole_model_can_be_pickled():
    model, x, file = network(), random(2, 1, 7, 7).float(), io.BytesIO()
    torch.save(model, file)
    file.seek(0)
    assert torch.equal(torch.load(file, weights_only=False)(x), model(x))


def test_the_backward_pass_frees_the_pullback_unless_the_graph_is_retained():
    held = []

    class Reverse(Stage):
        def vjp(self, x):
            def pullback(dy):
                return Gradients(dy[::-1], {})

            held.append(weakref.ref(pullback))
            return x[::-1], pullback

    loss = StageModule(Reverse())(random(3)).sum()
    loss.backward(retain_graph=True)
    loss.backward()
    gc.collect()
    assert held[0]() is None
    with pytest.raises(RuntimeError, match="a second time"):
        loss.backward()


def test_errors_that_are_no_overflow_reach_the_caller():
    class Broken(Stage):
        def vjp(self, x):
            return x, lambda dy: dy.reshape(7)

    with pytest.raises(ValueError, match="cannot reshape"):
        StageModule(Broken())(random(3)).sum().backward()
    with pytest.raises(TypeError, match="must be a Stage"):
        StageModule(Broken)


def onnx(model, x):
    pytest.importorskip("onnx")
    torch.onnx.export(model, (x,), io.BytesIO(), dynamo=False)


@pytest.mark.filterwarnings("ignore")  # of deprecations, and from the tracer
@pytest.mark.parametrize("frozen", [True, False])
@pytest.mark.parametrize(
    "trace",
    [
        onnx,
        torch.jit.trace,
        lambda model, x: make_fx(model)(x),
        lambda model, x: make_fx(model, pre_dispatch=True)(x),
        lambda model, x: torch.export.export(model, (x,), strict=False),
        lambda model, x: model.to("meta")(x.to("meta")),
    ],
)
def test_a_trace_is_an_error_and_never_a_constant(trace, frozen):
    with pytest.raises(NotImplementedError, match="cannot be traced or exported"):
        trace(network().requires_grad_(not frozen), torch.rand(2, 1, 7, 7))


def test_a_trace_of_the_backward_pass_alone_is_an_error_too():
    x = random(4, 4)
    y = StageModule(LAYER)(x)
    with pytest.raises(NotImplementedError, match="cannot be traced"):
        make_fx(lambda dy: torch.autograd.grad(y, x, dy))(torch.ones_like(y))


def test_a_vectorized_jacobian_and_a_sparse_tensor_get_their_remedies():
    with pytest.raises(NotImplementedError, match=r"vectorize=True.*jacrev"):
        torch.autograd.functional.jacobian(StageModule(LAYER), random(4, 4), vectorize=True)
    with pytest.raises(TypeError, match="to_dense"):
        StageModule(LAYER)(torch.eye(3).to_sparse())


@pytest.mark.filterwarnings("ignore:The PyTorch API of nested")
@pytest.mark.parametrize("layout", [torch.jagged, torch.strided])
def test_a_nested_tensor_is_a_ragged_batch(layout):
    points, weights, module = random(12, 2), random(12, seed=1), StageModule(DTM(GRID, 0.4))
    split = [list(tensor.split([5, 7])) for tensor in (points, weights)]
    nested = [torch.nested.as_nested_tensor(samples, layout=layout) for samples in split]
    assert torch.equal(module(*nested), module(*split))
    assert torch.equal(module(tuple(nested)), module(*split))
    slopes = [torch.autograd.grad(module(*x).sum(), (points, weights)) for x in (nested, split)]
    torch.testing.assert_close(*slopes)


def test_a_converted_model_has_one_vector_of_parameters():
    model, x = network().float(), torch.rand(2, 1, 7, 7)
    expected, vector = model(x), torch.nn.utils.parameters_to_vector(model.parameters())
    torch.nn.utils.vector_to_parameters(vector, model.parameters())
    assert vector.dtype == torch.float32 and torch.equal(model(x), expected)
