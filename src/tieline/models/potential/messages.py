"""The compiled inner loops: messages between atoms with their derivatives, and the activation function.

Features are (9, atoms, CHANNELS): the components of a scalar, a vector and a traceless tensor. `harmonics` is
(2, pairs, 9), for the direction from either end of a pair. `filters` is (pairs, FILTERS, CHANNELS). `reference.py`
states the same messages in a few lines of torch.
"""

from typing import Any

import numba
import numpy as np

from tieline.models.potential.lanes import add_to, load, root, total

# The first three filters weigh the scalar, the vector and the tensor that a message adds along its direction.
OWN, SHIFT, CARRY, FILTERS = 3, 4, 5, 6

_njit: Any = numba.njit
_compiled = _njit(cache=True, error_model="numpy", no_cfunc_wrapper=True, _nrt=False)


@_compiled
def activate(values: Any, slopes: Any) -> None:
    """In place, on flat arrays: x times a sigmoid of x. It is shaped like SiLU, but needs no exponential."""
    half, one, two, four = np.float32(0.5), np.float32(1), np.float32(2), np.float32(4)
    for k in range(len(values)):
        x = values[k]
        inverse = one / np.sqrt(x * x + four)
        gate = half + half * x * inverse
        values[k], slopes[k] = x * gate, gate + two * x * inverse * inverse * inverse


@_compiled
def send(features: Any, ends: Any, harmonics: Any, filters: Any, received: Any) -> None:
    """Adds to `received`."""
    for pair in range(len(filters)):
        for side in range(2):
            i, j = ends[side, pair], ends[1 - side, pair]
            mine, theirs = load(features, 0, i), load(features, 0, j)
            for m in range(1, 9):
                mine = mine + harmonics[side, pair, m] * load(features, m, i)
                theirs = theirs + harmonics[side, pair, m] * load(features, m, j)
            x = theirs + load(filters, pair, OWN) * mine + load(filters, pair, SHIFT)
            gate = 0.5 + x * (0.5 / root(x * x + 4))
            carried = gate * load(filters, pair, CARRY)
            for degree in range(3):
                along = x * gate * load(filters, pair, degree)
                for m in range(degree * degree, (degree + 1) * (degree + 1)):
                    add_to(received, m, i, harmonics[side, pair, m] * along + carried * load(features, m, j))


@_compiled
def send_back(
    features: Any, ends: Any, harmonics: Any, filters: Any, d_received: Any, d_features: Any, d_harmonics: Any,
    d_filters: Any,
) -> None:  # fmt: skip
    """Adds to the last three the gradients that follow from `d_received`. An empty `d_harmonics` is skipped."""
    for pair in range(len(filters)):
        for side in range(2):
            i, j = ends[side, pair], ends[1 - side, pair]
            mine, theirs = load(features, 0, i), load(features, 0, j)
            d_carried = load(d_received, 0, i) * theirs
            for m in range(1, 9):
                mine = mine + harmonics[side, pair, m] * load(features, m, i)
                theirs = theirs + harmonics[side, pair, m] * load(features, m, j)
                d_carried = d_carried + load(d_received, m, i) * load(features, m, j)
            own, carry = load(filters, pair, OWN), load(filters, pair, CARRY)
            x = theirs + own * mine + load(filters, pair, SHIFT)
            inverse = 1 / root(x * x + 4)
            gate = 0.5 + 0.5 * x * inverse
            d_active = 0 * x
            for degree in range(3):
                d_along = harmonics[side, pair, degree * degree] * load(d_received, degree * degree, i)
                for m in range(degree * degree + 1, (degree + 1) * (degree + 1)):
                    d_along = d_along + harmonics[side, pair, m] * load(d_received, m, i)
                add_to(d_filters, pair, degree, x * gate * d_along)
                d_active = d_active + d_along * load(filters, pair, degree)
            d_x = d_active * gate + (d_active * x + d_carried * carry) * (2 * inverse * inverse * inverse)
            add_to(d_filters, pair, OWN, d_x * mine)
            add_to(d_filters, pair, SHIFT, d_x)
            add_to(d_filters, pair, CARRY, d_carried * gate)
            for m in range(9):
                add_to(d_features, m, i, harmonics[side, pair, m] * (d_x * own))
                add_to(d_features, m, j, harmonics[side, pair, m] * d_x + carry * gate * load(d_received, m, i))
            if len(d_harmonics):
                for m in range(1, 9):
                    along = x * gate * load(filters, pair, 1 if m < 4 else 2)
                    seen = load(features, m, j) + own * load(features, m, i)
                    d_harmonics[side, pair, m] += total(along * load(d_received, m, i) + d_x * seen)
