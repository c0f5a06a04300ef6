"""The model file: the network, each formula's energy zero, and an ensemble of last layers.

The members share all other layers. Each is a draw from the linear model's posterior for the weights that give the
energy, so they agree at geometries like those of training and part elsewhere.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from tieline.models.family import Z_95
from tieline.models.potential.evaluation import FORMAT, formula_of, passes, summed_hidden
from tieline.models.potential.fitting import Task
from tieline.models.potential.loss import Example
from tieline.models.potential.network import Weights, by_component

MEMBERS = 64
_RIDGE = 1e-4


def fit_ensemble(weights: Weights, task: Task, validation: Sequence[Example], zeros: Sequence[int]) -> dict[str, Any]:
    """`zeros` are those of the validation geometries, which set the size of the spread."""
    examples, count = [*task.examples, *validation], len(task.examples)
    precise = by_component({name: array.astype(float) for name, array in weights.items()})
    found = [(done.energies, summed_hidden(graph, done)) for graph, _, done in passes(precise, task.elements, examples)]
    energies, hidden = map(np.concatenate, zip(*found, strict=True))
    rows = pd.DataFrame(
        {
            "zero": [*task.zeros, *zeros],
            "formula": [formula_of(task.elements, example.numbers, example.charge) for example in examples],
            "miss": [example.energy for example in examples] - energies,
        }
    )
    trained = rows[:count]
    codes, formulas = pd.factorize(trained["formula"])
    centres = pd.DataFrame(hidden[:count]).groupby(codes).mean().to_numpy()
    centred = hidden - centres[pd.Index(formulas, tupleize_cols=False).get_indexer(rows["formula"])]
    sizes, axes = np.linalg.eigh(centred[:count].T @ centred[:count])
    draws = np.random.default_rng(task.recipe.seed).normal(size=(len(sizes), MEMBERS))
    members = axes / np.sqrt(sizes + _RIDGE * sizes.mean() + 1e-12) @ axes.T @ draws

    spreads = np.sqrt(np.mean((centred @ members) ** 2, axis=1))
    shifts = trained.groupby("zero")["miss"].median()
    ratios = np.sort(((rows["miss"] - rows["zero"].map(shifts)).abs() / spreads)[count:].to_numpy())
    # Conformal: a new geometry's ratio is under this one 95 times in 100.
    scale = ratios[min(math.ceil(0.95 * (len(ratios) + 1)), len(ratios)) - 1] / Z_95
    largest = trained["zero"].groupby(codes).agg(lambda numbers: numbers.value_counts().idxmax())
    members = (scale * members).astype(np.float32)
    return {f"weights/{name}": array for name, array in weights.items()} | {
        "format": np.array(FORMAT),
        "elements": task.elements,
        "formulas": np.array(list(formulas)),
        "offsets": largest.map(shifts).to_numpy(),
        "members": members,
        "member_offsets": centres @ members,
        "widest_spread": np.array(1.001 * scale * spreads.max()),
    }
