"""SOAP: Adam in the eigenbasis of each weight matrix's gradients (Vyas et al., arXiv:2409.11321)."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

_MOMENTUM, _MEMORY = 0.9, 0.99
_DECAY = 0.1
_STEPS_PER_BASIS = 20
_NARROWEST = 5


class Soap:
    """Vectors and narrow matrices get plain Adam. `state` holds only tensors and numbers."""

    def __init__(self, parameters: Iterable[Tensor]) -> None:
        self._parameters = list(parameters)
        self.state: list[dict[str, Any]] = [
            {"steps": 0, "mean": torch.zeros_like(weight), "square": torch.zeros_like(weight)}
            for weight in self._parameters
        ]

    @torch.no_grad()
    def step(self, rate: float) -> None:
        for weight, state in zip(self._parameters, self.state, strict=True):
            gradient, weight.grad = weight.grad, None
            if gradient is None:
                continue
            if weight.ndim < 2 or min(weight.shape) < _NARROWEST:
                size = rate * _remember(state, gradient, gradient)
                weight.addcdiv_(state["mean"], state["square"].sqrt().add_(1e-9), value=-size)
            elif "bases" in state:
                _matrix_step(weight, gradient, state, rate)
            else:
                state["moments"] = [gradient @ gradient.T, gradient.T @ gradient]
                state["bases"] = [torch.linalg.eigh(own.double())[1].flip(1).float() for own in state["moments"]]


def _remember(state: dict[str, Any], gradient: Tensor, rotated: Tensor) -> float:
    """Returns the correction for the averages' start from zero."""
    state["steps"] += 1
    state["mean"].lerp_(gradient, 1 - _MOMENTUM)
    state["square"].lerp_(rotated.square(), 1 - _MEMORY)
    return (1 - _MEMORY ** state["steps"]) ** 0.5 / (1 - _MOMENTUM ** state["steps"])


def _matrix_step(weight: Tensor, gradient: Tensor, state: dict[str, Any], rate: float) -> None:
    (left, right), (of_rows, of_columns) = state["bases"], state["moments"]
    size = rate * _remember(state, gradient, left.T @ gradient @ right)
    direction = (left.T @ state["mean"] @ right).div_(state["square"].sqrt().add_(1e-9))
    weight.addmm_(left @ direction, right.T, beta=1 - rate * _DECAY, alpha=-size)
    of_rows.addmm_(gradient, gradient.T, beta=_MEMORY)
    of_columns.addmm_(gradient.T, gradient, beta=_MEMORY)
    if state["steps"] < 10 or state["steps"] % _STEPS_PER_BASIS == 0:
        # One power iteration, with the axes kept in order of their eigenvalues.
        for axis, (moment, basis) in enumerate(zip(state["moments"], state["bases"], strict=True)):
            image = moment @ basis
            order = (basis * image).sum(0).argsort(descending=True)
            state["square"] = state["square"].index_select(axis, order)
            state["bases"][axis] = torch.linalg.qr(image[:, order])[0]
