"""One of two processes that train together. Its arguments are its rank and a shared folder."""

import sys
from pathlib import Path

import numpy as np
import torch
from torch import distributed
from torch.distributed import checkpoint
from torch.distributed.fsdp import fully_shard

from pllay_ref import PLLay, Rips, Sequential
from pllay_ref.frameworks.torch import StageModule

CLOUDS = np.random.default_rng(0).random((6, 12, 2))
X = torch.tensor(CLOUDS).float()


def model(shard):
    """It is fitted to a shard of the data, and the shards differ in scale."""
    torch.manual_seed(shard)
    layer = PLLay.fit(Rips()((1 + shard) * CLOUDS[shard::2]), 4, rng=shard)
    return torch.nn.Sequential(StageModule(Sequential(Rips(), layer)), torch.nn.Linear(4, 2))


def stepped(model, x):
    model(x).square().mean().backward()
    torch.optim.SGD(model.parameters(), 0.01).step()
    return model(X).detach()


def main(rank, folder):
    store = distributed.FileStore(str(folder / "store"), 2)
    distributed.init_process_group("gloo", store=store, rank=rank, world_size=2)
    expected, restored = stepped(model(0), X), model(1)

    together = torch.nn.parallel.DistributedDataParallel(model(rank))
    torch.testing.assert_close(stepped(together, X[rank::2]), expected)

    checkpoint.save(together.module.state_dict(), checkpoint_id=folder / "checkpoint")
    checkpoint.load(restored.state_dict(), checkpoint_id=folder / "checkpoint")  # in place
    torch.testing.assert_close(restored(X), expected)

    sharded = fully_shard(model(0).float(), mesh=distributed.init_device_mesh("cpu", (2,)))
    torch.testing.assert_close(stepped(sharded, X[rank::2]), expected)
    # Gloo's threads outlive the group, and abort if they free a tensor while Python shuts down.
    # So their last work is a barrier, which holds none of our tensors.
    distributed.barrier()
    distributed.destroy_process_group()


if __name__ == "__main__":
    main(int(sys.argv[1]), Path(sys.argv[2]))
