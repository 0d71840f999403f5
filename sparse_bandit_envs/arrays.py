"""Names for the array types that the three packages pass around."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Array = NDArray[Any]
Action = Any  # an int for a listed set, an array for an unlisted one
Rng = np.random.Generator

# Scores this close, relative to their size, are tied. Otherwise the processor's rounding would choose.
TIE = 1e-9


def read_only[A: Array](array: A) -> A:
    array.setflags(write=False)
    return array
