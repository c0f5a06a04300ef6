"""Reading tables of force-field runs, with no store. All values are synthetic."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rdkit import Chem

from tieline.chem.atom_types import own_types, types_of_atoms, with_hydrogens
from tieline.errors import ReadError, SkippedError, TielineError
from tieline.etl.inputs import expand
from tieline.etl.readers.base import InputFile, Options
from tieline.etl.readers.force_field import runs
from tieline.etl.readers.registry import reader_for

PAGE = (Path(__file__).parents[2] / "docs" / "force-field-data.md").read_text("utf-8")
EXAMPLE = re.search(r"```csv\n(.*?)```", PAGE, re.DOTALL)[1]
METHANE = "smiles,T (K),Psat (bar),sigma_C (nm),epsilon_C (K),smarts_C,sigma_H (nm),epsilon_H (K),smarts_H"


def read(path, **options):
    """Each value with its row's parameters, the reasons of rejected rows, and the columns that were left out."""
    file = InputFile(path, path.name)
    values, problems, ignored = [], [], {}
    for batch in reader_for(file).read(file, Options(**options)):
        problems += batch.problems["reason"].to_pylist()
        ignored |= dict(batch.ignored)
        for value in batch.values.to_pylist():
            column, use = batch.columns[value["column"]], batch.ran_with.get(value["row"])
            assert use is None or use.method == column.method
            types = use.types if use else ()
            numbers = {f"{name}_{t.atom_type}": x for t in types for name, x, _ in t.parameters.values}
            values.append(value | column._asdict() | numbers | {"smarts": {t.atom_type: t.smarts for t in types}})
    return values, problems, ignored


def test_the_documented_table_gives_simulated_values_tied_to_their_parameters(write):
    (first, second, third), problems, ignored = read(write(EXAMPLE))
    assert problems == [] and ignored == {}
    assert (first["origin"], first["value"], first["uncertainty"]) == ("simulated", 4.5e5, 2e4)
    assert (first["sigma_C"], first["epsilon_F"], third["sigma_C"]) == (3.49e-10, 29.1, 3.55e-10)
    assert first["method"] == second["method"] != third["method"]
    assert third["smarts"] == {"C": "[#6]", "F": "[#9]"}


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "jsonl", "csv"])
def test_every_container_and_dialect_gives_the_same_runs(write, tmp_path, suffix):
    plain, other = write(EXAMPLE), tmp_path / f"other.{suffix}"
    table = pd.read_csv(plain)
    {
        "xlsx": lambda: table.to_excel(other, index=False),
        "parquet": lambda: table.to_parquet(other),
        "jsonl": lambda: table.to_json(other, orient="records", lines=True),
        "csv": lambda: other.write_text("Runs of May\n\n" + table.to_csv(sep=";", decimal=",", index=False), "utf-16"),
    }[suffix]()
    keys = ("origin", "method", "value", "temperature_k", "sigma_F")
    expected, found = ([[value[key] for key in keys] for value in read(path)[0]] for path in (plain, other))
    assert found == expected and len(found) == 3


@settings(max_examples=15)
@given(st.integers(1000, 9999), st.integers(1, 99999), st.sampled_from([("nm", 10), ("Å", 1), ("pm", 0.01)]))
def test_the_method_depends_on_the_parameters_and_not_on_their_units(tmp_path_factory, sigma, epsilon, length):
    path, (unit, angstroms) = tmp_path_factory.getbasetemp() / "argon.csv", length

    def run(headings, *cells):
        path.write_text(f"smiles,T (K),Psat (bar),smarts_A,{headings}\n[Ar],90,1.3,[Ar],{cells[0]},{cells[1]}", "utf-8")
        return read(path)[0][0]

    usual = run("sigma_A (angstrom),epsilon_A/kB (K)", sigma / 1000, epsilon / 100)
    other = run(f"σ_A [{unit}],eps_A /kcal mol-1", sigma / 1000 / angstroms, epsilon / 100 * 8.314462618 / 4184)
    assert other["method"] == usual["method"] and other["epsilon_A"] == epsilon / 100
    assert run("sigma_A_angstrom,epsilon_A_K", sigma / 1000, epsilon / 100 + 1e-6)["method"] != usual["method"]


def test_a_packaged_scheme_gives_the_patterns_and_charges_may_have_their_own(write):
    table = """
        molecule,T (K),Psat (bar),Psat exp (bar),method,scheme,sigma_C1 (A),epsilon_C1 (K),sigma_H (A),epsilon_H (K),charge_a,smarts_a,charge_b,smarts_b
        methane,150,10,10.4,mine,at-4,3.4,50,2.3,11,−0.4,[#6],0.1,[#1]
    """  # noqa: E501
    (value,), problems, ignored = read(write(table))
    assert problems == [] and "measured" in ignored["Psat exp (bar)"] and value["method"].startswith("mine #")
    assert value["charge_b"] == pytest.approx(1.602176634e-20, abs=0)
    assert types_of_atoms(with_hydrogens("C"), {name: value["smarts"][name] for name in ("C1", "H")}) == ["C1", *"HHHH"]


def test_each_bad_row_is_rejected_with_its_cause_and_the_rest_load(write):
    good = "C,150,10,0.34,50,[#6],0.25,10,[#1],,,,"
    faults = {
        "CF,150,10,0.34,50,[#6],0.25,10,[#1],,,,": "a F atom of CF matches no type",
        "C,150,10,0.34,50,*,0.25,10,[#1],,,,": "matches the types C and H",
        "C,150,10,0.34,50,[#6,0.25,10,[#1],,,,": "not valid SMARTS",
        "C,150,10,3.4,50,[#6],2.5,10,[#1],,,,": "check the unit",
        "C,150,10,0.34,,[#6],0.25,10,[#1],,,,": "only one of sigma and epsilon",
        "C,150,10,0.34,-5,[#6],0.25,10,[#1],,,,": "negative",
        "C,150,10,>0.34,50,[#6],0.25,10,[#1],,,,": "sigma_C (nm): it is no plain number",
        "C,150,10,0.34,1e999,[#6],0.25,10,[#1],,,,": "epsilon_C (K): ",
        "C,150,10,,,,,,,,,,": "neither sigma and epsilon",
        "C,150,10,,,,,,,,,gcgp:1,": "nor a force-field version",
        "C,150,10,,,,,,,,,force-field,": "one version of each model",
        "C,150,10,0.34,50,[#6],0.25,10,[#1],-0.4,0.2,,": "add up to 0.400 e",
        "C,150,10,0.34,50,[#6],0.25,10,[#1],,,,experimental": "its origin is experimental",
    }
    values, problems, _ = read(write("\n".join([f"{METHANE},charge_C,charge_H,ran_with,origin", good, *faults])))
    assert len(values) == 1
    assert [fault for fault, reason in zip(faults.values(), problems, strict=True) if fault not in reason] == []


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("smiles,Tc (K),sigma_C,epsilon_C\nC,190,3.4,50", "'sigma_C' needs a unit"),
        ("smiles,Tc (K),sigma_C (A),epsilon_C (kJ/kg)\nC,190,3.4,50", "needs a unit such as K or kJ/mol"),
        ("smiles,Tc (K),sigma_C (A),sigma_C (nm)\nC,190,3.4,0.34", "two columns"),
        ("smiles_1,smiles_2,x1,T (K),density (kg/m3),ran_with\nC,O,0.5,300,1,force-field:1", "pure substances"),
        ("smiles,solvent,T (K),solvation_free_energy (J/mol),ran_with\nC,O,300,1,force-field:1", "pure substances"),
    ],
)
def test_a_table_that_cannot_be_understood_is_refused(write, table, cause):
    with pytest.raises(ReadError, match=cause):
        read(write(table))


def test_too_many_rows_are_refused(write, monkeypatch):
    monkeypatch.setattr(runs, "MAX_RUNS", 2)
    with pytest.raises(ReadError, match="limited to 2 rows"):
        read(write(EXAMPLE))


def test_parameters_never_pass_as_an_experiment_and_lookalikes_stay_plain(write):
    values, problems, _ = read(write("smiles,Tc (K),sigma_C (A),epsilon_C (K)\nC,190,3.4,50"), origin="experimental")
    assert values == [] and "smarts_C" in problems[0]
    bare = write("smiles,Tc (K),sigma_X,epsilon_X,smarts_X\nC,190,3.4,50,*")
    (value,), *_ = read(bare, mapping={"sigma_X": "sigma_X:A", "epsilon_X": "epsilon_X:K"})
    assert (value["origin"], value["sigma_X"]) == ("simulated", 3.4e-10)
    (value,), *_ = read(bare, mapping={"sigma_X": "ignore", "epsilon_X": "ignore"})
    assert value["origin"] is None
    lookalike = write("# sigma_C and epsilon_C were not fitted\nsmiles,Tc (K),epsilon_r,smarts_hit\nC,190,1.7,C")
    assert reader_for(InputFile(lookalike, "table.csv")).name == "table"


def test_the_layout_needs_both_the_name_and_the_headings_of_a_file(write):
    table = "sigma_C1,sigma_H1,epsilon_C1,epsilon_H1,temperature,liq_density,vap_density,Hvap,Pvap\n"
    table += "0.35,0.25,0.4157231309,0.08,150,350,16,6.5,10\n"
    values, *_ = read(write(table, "R50-vle.csv"))
    assert [(value["property"], value["phase"], value["value"]) for value in values] == [
        ("saturated_liquid_density", None, 350), ("saturated_vapor_density", None, 16),
        ("enthalpy_of_vaporization", None, 6500), ("vapor_pressure", None, 1e6),
    ]  # fmt: skip
    assert (values[0]["sigma_C1"], values[0]["epsilon_C1"]) == (3.5e-10, 50)
    for name, cause in (("methane.csv", "needs a unit"), ("r22-vle.csv", "no atom types for r22")):
        with pytest.raises(ReadError, match=cause):
            read(write(table, name))
    with pytest.raises(SkippedError, match="name no source"):
        read(write("molecule,role,smiles,molar_mass_g_mol,n_atoms,Tc_K,rhoc_kg_m3\nR50,a,C,16,5,1,1", "molecules.csv"))
    assert read(write("smiles,Tc (K)\nC,190", "molecules.csv"))[0][0]["value"] == 190


def test_own_types_are_the_sets_of_equivalent_atoms_and_fit_no_other_molecule():
    counts = {"C": 2, "FCC(F)(F)F": 5, "FC(F)C(F)F": 3, "Cc1ccccc1": 9, "CC(C)(C)O": 5, "CCO": 6, "COC": 3, "O": 2}
    for smiles, count in counts.items():
        names, patterns = own_types(molecule := with_hydrogens(smiles))
        assert len(patterns) == count and types_of_atoms(molecule, patterns) == names
        for other in map(with_hydrogens, counts.keys() - {smiles}):
            assert not any(other.HasSubstructMatch(Chem.MolFromSmarts(smarts)) for smarts in patterns.values())


def test_a_pattern_with_too_many_matches_to_list_is_refused():
    spelt = Chem.MolToSmarts(molecule := with_hydrogens("CC(C)(C)CC(C)(C)C"))
    with pytest.raises(TielineError, match="write a shorter one"):
        types_of_atoms(molecule, {"C": spelt})


def test_arrays_in_an_npz_file_reach_the_readers_together(tmp_path):
    np.savez(tmp_path / "set.npz", a=[1], b=[2])
    assert [file.name for file in expand([tmp_path / "set.npz"], tmp_path / "home")] == ["set.npz"]
