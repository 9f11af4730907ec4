"""`StageModule` under the libraries that save, load and distribute PyTorch models."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from pllay_ref import Parallel, PLLay, Rips, Sequential

torch = pytest.importorskip("torch")

from pllay_ref.frameworks.torch import StageModule  # noqa: E402

CLOUDS = np.random.default_rng(0).random((6, 12, 2))
X = torch.tensor(CLOUDS)


def fitted(size):
    layer = PLLay.fit(Rips()(size * CLOUDS), 3, rng=size)
    return StageModule(Sequential(Rips(), Parallel(layer, layer)))


@pytest.fixture
def pretrained(monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    transformers = pytest.importorskip("transformers")

    class Model(transformers.PreTrainedModel):
        config_class = transformers.PretrainedConfig

        def __init__(self, config, size=30):
            super().__init__(config)
            self.body = torch.nn.Linear(2, 2)
            if size:
                self.topology = fitted(size)
            self.post_init()

        def _init_weights(self, module):
            if isinstance(module, StageModule):
                module.reset_parameters()

    return Model, transformers.PretrainedConfig()


@pytest.mark.parametrize("dtype", [None, torch.bfloat16])
def test_transformers_loads_what_it_saved(pretrained, tmp_path, dtype):
    kind, config = pretrained
    trained = kind(config, size=1)
    trained.save_pretrained(tmp_path)
    loaded = kind.from_pretrained(tmp_path, config=config, dtype=dtype)
    assert torch.equal(loaded.topology(X), trained.topology(X))


def test_transformers_adds_a_stage_to_a_checkpoint_that_has_none(pretrained, tmp_path):
    kind, config = pretrained
    kind(config, size=0).save_pretrained(tmp_path)
    loaded = kind.from_pretrained(tmp_path, config=config, size=1)
    assert torch.equal(loaded.topology(X), fitted(1)(X))


def test_accelerate_loads_what_it_saved(tmp_path):
    accelerate = pytest.importorskip("accelerate")
    trained, accelerator = torch.nn.Sequential(fitted(1)), accelerate.Accelerator(cpu=True)
    accelerator.save_model(trained, tmp_path / "model")
    for include_buffers in (False, True):
        with accelerate.init_empty_weights(include_buffers):
            empty = torch.nn.Sequential(fitted(30))
        loaded = accelerate.load_checkpoint_and_dispatch(
            empty, str(tmp_path / "model"), {"": "cpu"}
        )
        assert torch.equal(loaded(X), trained(X))

    expected, prepared = trained(X), accelerator.prepare(trained)
    accelerator.save_state(tmp_path / "state")
    prepared.load_state_dict(torch.nn.Sequential(fitted(30)).state_dict())
    accelerator.load_state(tmp_path / "state")
    assert torch.equal(prepared(X), expected)


@pytest.mark.skipif(sys.platform != "linux", reason="it names Linux's loopback interface")
def test_two_processes_train_checkpoint_and_shard_as_one_would(tmp_path):
    fitted(1)(X.clone().requires_grad_()).sum().backward()  # so that neither has to compile
    options = {"env": os.environ | {"GLOO_SOCKET_IFNAME": "lo"}, "cwd": Path(__file__).parents[2]}
    command = [sys.executable, "-m", "tests.frameworks.ranks"]
    ranks = [subprocess.Popen([*command, rank, tmp_path], **options) for rank in "01"]
    try:
        assert [rank.wait(300) for rank in ranks] == [0, 0]
    finally:
        for rank in ranks:
            rank.kill()
