"""Chemprop's message passing with gradients written out, which on a CPU take a fraction of the time of torch's own."""

from typing import Any

import torch
from chemprop import nn
from torch import Tensor

from tieline.models.solvent_effects.network import Batch


def encode(block: Any, aggregation: Any, graphs: Batch, count: int) -> Tensor:
    """What `aggregation(block(graphs), graphs.batch)` gives for `count` graphs."""
    if block.undirected or not isinstance(block, nn.BondMessagePassing):
        return aggregation(block(graphs), graphs.batch)
    (sources, targets), n_atoms = graphs.edge_index, len(graphs.V)
    first = block.W_i(torch.cat([graphs.V.index_select(0, sources), graphs.E], dim=1))
    states = block.tau(first)
    for _ in range(1, block.depth):
        states = block.update(_Messages.apply(states, sources, targets, graphs.rev_edge_index, n_atoms), first)
    atoms = block.finalize(summed(states, targets, n_atoms), graphs.V, None)
    if isinstance(aggregation, nn.MeanAggregation):
        return aggregation(atoms, graphs.batch)
    return summed(atoms, graphs.batch, count) / getattr(aggregation, "norm", 1)


def _summed(rows: Tensor, owners: Tensor, count: int) -> Tensor:
    return rows.new_zeros(count, rows.shape[1]).scatter_add_(0, owners[:, None].expand_as(rows), rows)


class _Summed(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, rows: Tensor, owners: Tensor, count: int) -> Tensor:
        context.owners = owners
        return _summed(rows, owners, count)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Any:
        return gradient.index_select(0, context.owners), None, None


class _Taken(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, rows: Tensor, chosen: Tensor) -> Tensor:
        context.given = chosen, len(rows)
        return rows.index_select(0, chosen)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Any:
        return _summed(gradient, *context.given), None


def _passed(states: Tensor, sources: Tensor, targets: Tensor, reverse: Tensor, count: int) -> Tensor:
    """For each bond, the sum over the bonds that lead to its source, but for its own reverse."""
    return _summed(states, targets, count).index_select(0, sources).sub_(states.index_select(0, reverse))


class _Messages(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, states: Tensor, sources: Tensor, targets: Tensor, reverse: Tensor, count: int) -> Tensor:
        context.backwards = targets, sources, reverse, count
        return _passed(states, sources, targets, reverse, count)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Any:
        return _passed(gradient, *context.backwards), None, None, None, None


summed, taken = _Summed.apply, _Taken.apply
