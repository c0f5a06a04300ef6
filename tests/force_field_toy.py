"""A synthetic stand-in for a simulation engine: corresponding states, from made-up sums over a molecule's atoms."""

import numpy as np
import pandas as pd

from tieline.models.force_field.surrogates import Runs, Surrogate

SCHEME = """
    name = "toy"
    [types.C]
    smarts = "[#6]"
    sigma_angstrom = [3.0, 3.8]
    epsilon_k = [40, 70]
    [types.H]
    smarts = "[#1]"
    sigma_angstrom = [2.2, 2.8]
    epsilon_k = [6, 14]
    [types.F]
    smarts = "F"
    sigma_angstrom = [2.7, 3.3]
    epsilon_k = [20, 36]
    [types.Cl]
    smarts = "Cl"
    sigma_angstrom = [3.2, 3.8]
    epsilon_k = [100, 160]
"""
TYPES = ("C", "H", "F")
TRUTH = np.array([3.3e-10, 2.6e-10, 3.05e-10, 58, 9, 26])
COUNTS = {"C": (1, 4, 0), "FC(F)(F)F": (1, 0, 4), "FCF": (1, 2, 2), "CC": (2, 6, 0)}
TEMPERATURES = (130.0, 150.0, 170.0)
UNITS = {"saturated_liquid_density": "kg/m3", "vapor_pressure": "Pa", "enthalpy_of_vaporization": "J/mol"}


def simulate(counts, parameters, temperatures, noise=0.0, seed=0):
    """A row per temperature, and a column per property in UNITS."""
    sigma, epsilon = np.split(np.nan_to_num(np.atleast_2d(parameters)), 2, axis=1)
    critical = 150 + 0.25 * (np.sqrt(epsilon) @ counts) ** 2
    volume, reduced = (sigma * 1e10) ** 3 @ counts, np.asarray(temperatures) / critical
    values = np.column_stack(
        [
            6e4 / volume * (1 + 2 * (1 - reduced) ** 0.35),
            2e6 * critical / volume * np.exp(5.5 * (1 - 1 / reduced)),
            70 * critical * (1 - reduced) ** 0.38,
        ]
    )
    return values * (1 + noise * np.random.default_rng(seed).normal(size=values.shape))


def surrogate(form, counts, sets=15, seed=0):
    parameters = np.repeat(TRUTH * np.random.default_rng(seed).uniform(0.88, 1.12, (sets, 6)), 3, axis=0)
    temperatures = np.tile(TEMPERATURES, sets)
    values = simulate(counts, parameters, temperatures, 0.002, seed)
    runs = Runs(parameters, temperatures, values, np.full_like(values, np.nan))
    return Surrogate(form, list(UNITS), np.array(counts, float), runs).fitted()


def _with_values(table, values):
    return table.assign(
        **{f"{key} ({unit})": column for (key, unit), column in zip(UNITS.items(), values.T, strict=True)}
    )


def results_of(proposed, seed=0):
    """The table that a runner makes of the one from `propose_simulations`."""
    headings = [form.format(name) for form in ("sigma_{} (angstrom)", "epsilon_{} (K)") for name in TYPES]
    parameters = proposed.reindex(columns=headings).to_numpy() * np.repeat([1e-10, 1], 3)
    states = zip(proposed["smiles"], parameters, proposed["temperature (K)"], strict=True)
    values = np.vstack([simulate(COUNTS[s], p, [t], 0.002, [seed, row]) for row, (s, p, t) in enumerate(states)])
    return _with_values(proposed.drop(columns=proposed.filter(regex="^(molecule|reason|start_)").columns), values)


def references(temperatures=TEMPERATURES):
    return pd.concat(
        _with_values(
            pd.DataFrame({"smiles": smiles, "temperature (K)": temperatures}), simulate(n, TRUTH, temperatures)
        )
        for smiles, n in COUNTS.items()
    )
