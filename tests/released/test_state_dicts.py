"""The two `.pt` files hold each model of `models.py` as a release wrote it, with its output.

`1e26cf5` wrote the parameters alone, and `7007c79` every numeric setting beside them.
"""

from pathlib import Path

import pytest

torch = pytest.importorskip("torch")

from pllay_ref import Flatten, Landscape, Sequential  # noqa: E402
from pllay_ref.frameworks.torch import StageModule  # noqa: E402

from .models import CLOUDS, model  # noqa: E402

X = torch.tensor(CLOUDS)


def stored(kind, name):
    return torch.load(Path(__file__).with_name(f"state_dicts_{kind}.pt"), weights_only=True)[name]


@pytest.mark.parametrize("holder", [lambda state: state, dict], ids=["as saved", "no metadata"])
@pytest.mark.parametrize("name", ["paper", "shared", "graph", "perslay"])
def test_one_with_settings_brings_its_fit_to_a_model_that_was_fitted_on_other_data(name, holder):
    (state, expected), fresh = stored("with_settings", name), model(name, 30 * CLOUDS + 5)
    fresh.load_state_dict(holder(state))
    assert expected.std(0).all()
    torch.testing.assert_close(fresh(X), expected, rtol=1e-12, atol=1e-14)


@pytest.mark.parametrize("name", ["paper", "shared", "graph"])
def test_one_of_parameters_alone_leaves_the_fit_of_the_model(name):
    (state, expected), fresh = stored("parameters_alone", name), model(name, CLOUDS)
    fresh.load_state_dict(state)
    torch.testing.assert_close(fresh(X), expected, rtol=1e-12, atol=1e-14)


@pytest.mark.parametrize(
    ("kind", "name"),
    [("with_settings", name) for name in ("paper", "shared", "graph", "perslay")]
    + [("parameters_alone", name) for name in ("paper", "shared", "graph")],
)
def test_transformers_opens_one_whole(kind, name, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    transformers = pytest.importorskip("transformers")

    class Model(transformers.PreTrainedModel):
        def __init__(self, config):
            super().__init__(config)
            self.body = model(name, 30 * CLOUDS + 5 if kind == "with_settings" else CLOUDS)
            self.post_init()

    state, expected = stored(kind, name)
    torch.save({f"body.{key}": state[key] for key in state}, tmp_path / "pytorch_model.bin")
    config = transformers.PretrainedConfig()
    loaded = Model.from_pretrained(tmp_path, config=config, dtype=torch.float64)
    torch.testing.assert_close(loaded.body(X), expected, rtol=1e-12, atol=1e-14)


def test_one_of_another_structure_is_refused():
    fresh = model("graph", CLOUDS)
    other = Landscape([0, 1, 2], k_max=2, dims=(0,))
    fresh[0] = StageModule(Sequential(*fresh[0].to_stage()[:2], other, Flatten(3)))
    with pytest.raises(RuntimeError, match=r"0\.setting_2_k_max: it is 1.* and 2 in the current"):
        fresh.load_state_dict(stored("with_settings", "graph")[0])
