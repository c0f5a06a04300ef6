"""However a synthetic printout is damaged, it is read or refused with a ReadError."""

import re

import numpy as np
import printouts
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from readers import test_cosmo, test_cosmotherm, test_sigma_profile

from tieline.errors import ReadError

RUN = printouts.noise(6)
SAMPLES = [
    *((layout(), {}) for layout in test_cosmo.METHODS),
    *((text, {}) for text in (test_cosmotherm.henry(), test_cosmotherm.binary(), test_cosmotherm.extraction())),
    *((text, {}) for text in (test_cosmotherm.LOG, test_sigma_profile.INDEX, test_sigma_profile.in_three_parts("a"))),
    (printouts.lammps("real", printouts.lammps_run(Temp=300 + RUN, Density=1)), {"molecules": ("O",)}),
    (
        printouts.cassandra(("Energy_Total", "(kJ/mol)-Ext", RUN), ("Nmols", "", 9), ("Volume", "(A^3)", 99 + RUN)),
        {"molecules": ("O",), "temperature_k": 300},
    ),
]
JUNK = ["", "\n", "0", "0.0", "-1.0", "1.0e300", "1e999", "NaN", "****", "x", "1 2.0", "=", "#", "²", "9" * 5000]


@pytest.mark.filterwarnings("error::RuntimeWarning")
@settings(max_examples=500)
@given(st.sampled_from(SAMPLES), st.randoms(use_true_random=True))
def test_damage_never_crashes_a_reader(tmp_path_factory, sample, random):
    text, options = sample
    for _ in range(random.randint(1, 3)):
        word = random.choice(
            list(re.finditer(random.choice([r"\S+", r"[\d.]+|$", r".*\n|$", r"(?s:.)|$"]), text + "x"))
        )
        rest = text[word.end() :] if random.random() < 0.9 else ""
        text = text[: word.start()] + random.choice(JUNK) + rest
    try:
        batch = printouts.read(tmp_path_factory.getbasetemp(), text, **options)
    except ReadError:
        return
    assert np.isfinite(batch.values["value"].to_numpy()).all()
    assert all(np.isfinite(curve.y).all() for curve in batch.curves)
