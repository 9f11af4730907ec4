"""ORBIT100K: the models of ORBIT5K on 20,000 orbits a class."""

from functools import partial

from . import networks, orbit5k

_load = partial(orbit5k.load, per_class=20_000)

PROTOCOLS = {
    "tuned": networks.experiment(
        "orbit100k", _load, orbit5k.draw, orbit5k.NETWORKS["tuned"], ("multiscale",)
    ),
    "paper": networks.experiment("orbit100k", _load, orbit5k.draw, orbit5k.NETWORKS["paper"]),
}
