"""The array type that annotations use. `literal` imports nothing from the rest of the package."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[np.float64]
