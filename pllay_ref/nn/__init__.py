"""Just enough of a neural-network library to train a layer. Nothing here knows any topology."""

from .convolution import Conv2D
from .gaussians import Gaussians
from .layers import Dense, ReLU
from .losses import accuracy, cross_entropy, hinge, quadratic, squared_error
from .maxout import Maxout
from .optimizers import SGD, Adam, Optimizer, RMSprop
from .ranks import Ranks
from .samples import predict
from .splitting import split
from .standardize import Standardize
from .training import History, fit, hold_out

__all__ = [
    "SGD",
    "Adam",
    "Conv2D",
    "Dense",
    "Gaussians",
    "History",
    "Maxout",
    "Optimizer",
    "RMSprop",
    "Ranks",
    "ReLU",
    "Standardize",
    "accuracy",
    "cross_entropy",
    "fit",
    "hinge",
    "hold_out",
    "predict",
    "quadratic",
    "split",
    "squared_error",
]
