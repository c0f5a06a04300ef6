import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from observable_samples import CHARGES_FIRST, noise, spring_energy, spring_free_energy, spring_samples

from tieline.errors import TielineError
from tieline.models.observables.free_energy import Window, analyse, settled


def spring(seed, count, memory=0.0, states=CHARGES_FIRST):
    random, windows = np.random.default_rng(seed), []
    for state in states:
        x = spring_samples(state, noise(random, count, memory))
        differences = np.column_stack([spring_energy(x, other) - spring_energy(x, state) for other in states])
        windows.append(Window(str(state), np.array(state), np.column_stack([6 - 2 * x, 1.5 * x**2]), differences))
    return windows


def ends(windows):
    return {name: profile.end_to_end() for name, profile in analyse(windows).profiles.items()}


def test_the_estimators_equal_alchemlybs_on_independent_samples():
    from alchemlyb.estimators import BAR, MBAR, TI

    windows = spring(0, 1500)
    states = [tuple(map(float, state)) for state in CHARGES_FIRST]
    index = pd.MultiIndex.from_tuples([(t, *s) for s in states for t in range(1500)], names=["time", "coul", "vdw"])
    slopes = pd.DataFrame(np.vstack([w.slopes for w in windows]), index, ["dcoul", "dvdw"])
    energies = pd.DataFrame(np.vstack([w.differences for w in windows]), index, pd.Index(states, tupleize_cols=False))
    for table in (slopes, energies):
        table.attrs = {"temperature": 300, "energy_unit": "kT"}
    found = ends(windows)
    for name, oracle in {"TI": TI().fit(slopes), "BAR": BAR().fit(energies), "MBAR": MBAR().fit(energies)}.items():
        assert found[name].value == pytest.approx(oracle.delta_f_.iloc[0, -1], abs=1e-6)
    # Its other errors leave out the correlation between two slopes, or two pairs, that share a window.
    assert found["MBAR"].error == pytest.approx(oracle.d_delta_f_.iloc[0, -1], rel=0.05)


def test_errors_match_the_scatter_of_correlated_runs():
    states = CHARGES_FIRST[:4]
    runs = [ends(spring(seed, 600, 0.8, states)) for seed in range(50)]
    for name in ("TI", "BAR", "MBAR"):
        values, errors = np.array([run[name] for run in runs]).T
        # Taking the samples as independent would give a third.
        assert 0.75 < errors.mean() / values.std() < 1.3
        assert values.mean() == pytest.approx(spring_free_energy(states[-1]), abs=0.04)


@settings(max_examples=8)
@given(st.integers(0, 1000), st.floats(-50, 50))
def test_a_reversed_or_tilted_path_changes_the_value_and_not_the_error(seed, tilt):
    windows = spring(seed, 60, states=CHARGES_FIRST[:4])
    lambdas = np.array([window.state[0] for window in windows])
    changed = [
        Window(
            w.name, w.state, w.slopes + np.array([tilt, 0]), (w.differences + tilt * (lambdas - w.state[0]))[:, ::-1]
        )
        for w in reversed(windows)
    ]
    for (value, error), other in zip(ends(windows).values(), ends(changed).values(), strict=True):
        assert other == pytest.approx((-value - tilt, error), abs=1e-5)


def test_windows_that_do_not_overlap_are_refused_even_with_only_slopes():
    windows = spring(0, 200, states=[(0, 0), (0.1, 0), (4, 0)])
    for series in (windows, [w._replace(differences=w.differences * np.nan) for w in windows]):
        with pytest.raises(TielineError, match=r"\(0.1, 0\) and \(4, 0\) overlap by 0.00"):
            analyse(series)


def test_a_transient_is_dropped():
    windows = spring(0, 400)
    windows[2].slopes[:, 0] += 40 * np.exp(-np.arange(400) / 20)
    assert ends(settled(windows))["TI"].value == pytest.approx(ends(spring(0, 400))["TI"].value, abs=0.1)
    assert ends(windows)["TI"].value > ends(spring(0, 400))["TI"].value + 0.5
