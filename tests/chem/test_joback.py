import re
from pathlib import Path

import pytest
from gcgp_paper import PUBLISHED, read_table
from hypothesis import given
from hypothesis import strategies as st
from thermo.group_contribution.joback import Joback

from tieline.chem.joback import GROUPS, NoEstimate, fragment

# Between them they have every group.
MOLECULES = [
    "CC(C)C(C)(C)CC(=O)O", "C=CC(C)=C=CC#CC#C", "C1CC(C)C(C)(C)C1=O", "Oc1ccc(Cl)cc1[N+](=O)[O-]", "FC(Br)(I)CO",
    "COC1OCOC(=O)C1", "O=CCC(C)=O", "NCCNCN(C)C", "N#Cc1cc[nH]c1", "c1ccncc1", "SCSCc1cccs1", "CN=C=O", "CC(C)=N",
]  # fmt: skip
THERMO = {
    "normal_boiling_temperature": "Tb",
    "melting_temperature": "Tm",
    "critical_temperature": "Tc",
    "critical_pressure": "Pc",
    "critical_volume": "Vc",
    "enthalpy_of_vaporization_at_tb": "Hvap",
    "enthalpy_of_fusion": "Hfus",
}


@pytest.mark.parametrize("smiles", MOLECULES)
def test_equals_thermo(smiles):
    theirs, ours = Joback(smiles).estimate(callables=False), fragment(smiles)
    for key, symbol in THERMO.items():
        if theirs[symbol] is None:
            with pytest.raises(NoEstimate, match="contribution"):
                ours.estimate(key)
        else:
            assert ours.estimate(key) == pytest.approx(theirs[symbol], rel=1e-9)


def test_the_comparison_covers_every_group():
    assert {group for smiles in MOLECULES for group in fragment(smiles).groups} == set(GROUPS)


def test_the_sign_in_the_critical_pressure():
    assert fragment("CCO").estimate("critical_pressure") == pytest.approx(57.57e5, rel=1e-4)


@pytest.mark.parametrize(
    ("smiles", "cause"),
    [
        ("CS(C)=O", r"S \(atom 2\), O \(atom 4\)"),
        ("C", r"C \(atom 1\)"),
        ("CN1CCCC1", r"N \(atom 2\)"),
        ("C[Si](C)(C)C", "Si"),
        ("CC(=O)[O-]", r"O \(atom 4\)"),
        ("C[CH]C", r"C \(atom 2\)"),
        ("[13CH3]CO", r"C \(atom 1\)"),
        ("CCN.CC(=O)O", "several parts"),
    ],
)
def test_says_what_it_cannot_cover(smiles, cause):
    with pytest.raises(NoEstimate, match=cause):
        fragment(smiles)


def test_no_critical_temperature_past_the_pole():
    with pytest.raises(NoEstimate, match="too large"):
        fragment("C" * 90).estimate("critical_temperature")


@given(st.lists(st.sampled_from(["C", "C(F)", "C(O)", "C(=O)C", "c1ccc(cc1)"]), max_size=8))
def test_a_methylene_group_adds_its_contribution(units):
    shorter, longer = (
        fragment("C" + "".join(units) + tail).estimate("normal_boiling_temperature") for tail in ("C", "CC")
    )
    assert longer - shorter == pytest.approx(22.88)


def test_equals_the_papers_column_but_for_the_listed_corrections(shared):
    refused = set()
    for symbol, published in PUBLISHED.items():
        for row in read_table(shared / "gcgp", symbol).itertuples():
            try:
                estimate = fragment(row.smiles).estimate(published.key) / published.to_si
            except NoEstimate:
                refused.add(row.cas)
            else:
                assert estimate == pytest.approx(row.joback, rel=1e-3), row
    page = (Path(__file__).parents[2] / "docs/models/gcgp.md").read_text("utf-8")
    assert refused == set(re.findall(r"\d{2,7}-\d\d-\d\b", page))
