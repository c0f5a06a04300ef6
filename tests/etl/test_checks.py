"""All values here are synthetic."""

import pandas as pd
from synthetic import boiling_table, chain_molecules


def flagged(db, rule):
    return sorted(db.flags(rule=rule)[["value", "severity"]].values.tolist())


def test_ranges_and_required_conditions(each_db, write):
    each_db.ingest(write("smiles,T (K),density (kg/m3),Tb (K)\nCCO,300,780,-5\nCO,,790,337\nO,300,99000,\nN,1e6,1,\n"))
    assert flagged(each_db, "range") == [[-5, "suspect"], [1, "suspect"], [99000, "suspect"]]
    assert flagged(each_db, "missing_condition") == [[790, "suspect"]]
    statuses = each_db.sql("SELECT value, status FROM measurements").set_index("value")["status"]
    assert len(statuses) == 6 and set(statuses.index[statuses == "accepted"]) == {780, 337}
    assert list(each_db.sql("FROM best_values")["value"]) == [337]


def test_temperature_order_holds_across_files(db, write):
    db.ingest(write("smiles,Tm (K),Tb (K)\nCCO,159,351\nCO,175,337\n", "a.csv"))
    db.ingest(write("smiles,Tc (K)\nCCO,241\nCCO,514\nCO,512\n", "b.csv"))
    assert flagged(db, "temperature_order") == [[241, "suspect"]]
    assert "not above the boiling temperature 351 K" in db.flags("ethanol", rule="temperature_order")["message"].item()


def test_a_true_oddity_that_two_sources_give_is_kept(db, write):
    db.ingest(write("smiles,Tm (K),Tb (K)\nO=C=O,216.6,194.7\n", "a.csv"))
    db.ingest(write("smiles,Tm (K)\nO=C=O,216.55\n", "b.csv"))
    assert flagged(db, "temperature_order") == [[194.7, "suspect"], [216.55, "warning"], [216.6, "warning"]]


def test_the_papers_outlier_rule_and_checking_again(db, write):
    db.ingest(write(boiling_table(chain_molecules()) + "CC(C)CCO,904\n"))
    db.check()
    assert flagged(db, "joback_outlier") == [[904, "warning"]]
    before = db.sql("FROM revisions")
    db.check()
    pd.testing.assert_frame_equal(db.sql("FROM revisions"), before)


def test_best_values_prefer_experiment_and_never_take_estimates(db, write):
    for origin, text in {
        "experimental": "CCO,351",
        "reference": "CCO,352\nCO,337",
        "estimated": "O,373",
        "simulated": "N,240",
    }.items():
        db.ingest(write(f"smiles,Tb (K)\n{text}\n", f"{origin}.csv"), origin=origin)
    db.ingest(write("smiles,Tb (K)\nCCC,>230\nCCCC,270 dec\n", "qualified.csv"))
    assert db.sql("SELECT value, origin FROM best_values ORDER BY 1").values.tolist() == [
        [337, "reference"],
        [351, "experimental"],
    ]
