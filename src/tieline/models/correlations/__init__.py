"""Curves in temperature and tests of phase equilibria. Everything here takes and returns arrays in SI units."""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Mask = NDArray[np.bool_]

GAS_CONSTANT = 8.314462618
ATMOSPHERE_PA = 101325.0
