"""Calibration and splits, on synthetic arrays."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from solvent_effects.made_up import RATE

from tieline.chem.solvents import parse_solvents
from tieline.models.solvent_effects import calibration, splits
from tieline.models.solvent_effects.calibration import DIFFERENCE, NEW_REACTION, VALUE
from tieline.models.solvent_effects.ensemble import Cases, Seen

SOLVENTS = parse_solvents(["O", "CO", "CCO", "CC#N", "CCCC", "C[C@H](O)CC", "C[C@@H](O)CC", "0.5 O + 0.5 CO"])


def test_an_error_that_solvents_share_cancels_between_them():
    random, reaction = np.random.default_rng(0), np.repeat(np.arange(3000), 4)
    errors = random.normal(0, 1, 3000)[reaction] + random.normal(0, 0.1, len(reaction))
    outputs, novelty = np.stack([errors[:, None]] * 2), np.full(len(reaction), NEW_REACTION)
    for kind, deviation in ((VALUE, np.hypot(1, 0.1)), (DIFFERENCE, np.hypot(0.1, 0.1))):
        truth = random.normal(0, 3, (len(reaction), 1))
        table = calibration.calibrate(outputs + truth, truth, [RATE], novelty, reaction, np.arange(len(reaction)) % 4)
        (half,) = calibration.half_widths(table, kind, np.ones((2, 1)), [RATE], RATE, novelty[:1], np.array([300.0]))
        assert half == pytest.approx(1.96 * deviation, rel=0.05)


@settings(max_examples=20)
@given(st.integers(0, 2**40), st.sampled_from(["reaction", "solvent"]))
def test_the_folds_hold_out_everything_and_share_no_subject(seed, split):
    reaction, solvent = np.divmod(np.arange(40 * len(SOLVENTS)), len(SOLVENTS))
    cases = Cases([""] * 40, [f"pair{n // 2}" for n in range(40)], SOLVENTS, reaction, solvent, reaction * 0.0)
    folds = np.array([splits.held_out(cases, split, fold, seed, None, Seen()) for fold in range(5)])
    assert folds.any(0).all()
    for is_test in folds:
        novelty = Seen().including(cases.take(~is_test)).novelty(cases.take(is_test))
        assert (novelty & (NEW_REACTION if split == "reaction" else calibration.NEW_SOLVENT)).all()
