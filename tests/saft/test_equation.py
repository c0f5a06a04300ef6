"""The Helmholtz energy and pure-fluid saturation, against independent values."""

import numpy as np
import pytest

from tieline.models.saft import pure

R134A = np.array([1.813, 3.77e-10, 169.5, 6.865e-30 * 0.7**0.5])


def test_gradients_by_the_parameters_match_differences():
    temperatures = np.array([180.0, 280, 390])
    _, gradients = pure.saturation_with_gradients(R134A, temperatures)
    moved = [np.log(pure.saturation((R134A * np.exp(h * np.eye(4)))[:, None], temperatures)) for h in (1e-5, -1e-5)]
    assert gradients == pytest.approx(((moved[0] - moved[1]) / 2e-5).transpose(2, 0, 1), rel=1e-5, abs=1e-6)
