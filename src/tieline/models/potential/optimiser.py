"""SOAP (Vyas and others, arXiv:2409.11321): Adam in the eigenvectors of each weight matrix's gradient statistics."""

import numpy as np

from tieline.models.potential.graph import Floats
from tieline.models.potential.network import Weights

MOMENTUM, MEMORY = 0.95, 0.99
_CLIP = 1.5


def initial_state(weights: Weights) -> Weights:
    """Plain arrays, so that a checkpoint can hold them."""
    state: Weights = {"usual_norm": np.array(np.inf)}
    for name, array in weights.items():
        state |= {f"{name}.mean": np.zeros_like(array), f"{name}.square": np.zeros_like(array)}
        for side, size in zip(("rows", "columns"), array.shape[-2:], strict=True):
            axes = np.broadcast_to(np.eye(size, dtype=array.dtype), (*array.shape[:-2], size, size))
            state |= {f"{name}.{side}": np.zeros_like(axes, order="C"), f"{name}.{side}.axes": axes.copy()}
    return state


def update(weights: Weights, gradients: Weights, state: Weights, step: int, rate: float, decay: float) -> None:
    """Changes `weights` and `state` in place. `step` counts from 0."""
    norm = np.sqrt(sum(np.vdot(g, g) for g in gradients.values()))
    clipped = min(norm, _CLIP * state["usual_norm"])
    state["usual_norm"] = np.array(0.95 * state["usual_norm"] + 0.05 * clipped if step else norm)
    # The eigenvectors cost many steps' time, and change ever more slowly.
    is_due = step % (5 if step < 20 else 20 if step < 400 else 50) == 0
    for name, array in weights.items():
        g = gradients[name] * float(clipped / norm) if clipped < norm else gradients[name]
        if step % 2 == 0:
            for side, product in ("rows", g @ _t(g).copy()), ("columns", _t(g).copy() @ g):
                state[f"{name}.{side}"] *= MEMORY
                state[f"{name}.{side}"] += product
        if is_due:
            _turn(state, name)
        rows, columns, mean, square = (state[f"{name}.{k}"] for k in ("rows.axes", "columns.axes", "mean", "square"))
        g = _t(rows) @ g @ columns
        mean += (1 - MOMENTUM) * (g - mean)
        square += max(1 - MEMORY, 1 / (step + 1)) * (g * g + 1e-16 - square)
        array *= 1 - rate * decay
        array -= rate * (rows @ (mean / np.sqrt(square)) @ _t(columns))


def _turn(state: Weights, name: str) -> None:
    """New eigenvectors, with the running moments carried over to them."""
    overlaps = []
    for side in "rows", "columns":
        axes = np.linalg.eigh(state[f"{name}.{side}"])[1]
        overlaps.append(_t(axes) @ state[f"{name}.{side}.axes"])
        state[f"{name}.{side}.axes"] = axes
    left, right = overlaps
    state[f"{name}.mean"] = left @ state[f"{name}.mean"] @ _t(right)
    state[f"{name}.square"] = left**2 @ state[f"{name}.square"] @ _t(right**2)


def _t(matrices: Floats) -> Floats:
    return matrices.swapaxes(-1, -2)
