"""The cookbook and the data dictionary against the schema."""

from numbers import Number

import numpy as np
import pandas as pd
from cookbook import DOCS, cookbook_queries
from CoolProp.CoolProp import PropsSI
from pytest import approx
from synthetic import boiling_table, chain_molecules


def rounded(rows):
    def cell(value):
        return "" if pd.isna(value) else f"{float(value):.6g}" if isinstance(value, Number | np.bool_) else str(value)

    return sorted([cell(value) for value in row] for row in rows)


def test_the_data_dictionary_is_current(db):
    assert db.dictionary() == (DOCS / "data-dictionary.md").read_text("utf-8"), (
        "run: tieline --home EMPTY_FOLDER dictionary > docs/data-dictionary.md"
    )
    assert not db.location.home.exists()


def test_every_cookbook_query_gives_rows(each_db, write):
    """The curve is CoolProp's; all other values are synthetic."""
    db = each_db
    curve = "".join(f"R134a,{t},{PropsSI('P', 'T', t, 'Q', 0, 'R134a')}\n" for t in range(220, 370, 10))
    constants = """
        smiles,name,Tb (K),Tc (K),global_warming_potential_100
        FCC(F)(F)F,,247.1,374.2,1530
        F/C=C/C(F)(F)F,,254.2,382.5,1.4
        CCO,methanol,351,,
        CCCO,water,370,,
        ,fluid 7,300,,
        """
    db.ingest(write(constants), source="CRC critical constants")
    db.ingest(
        [
            write(boiling_table(chain_molecules(6)), "boiling.csv"),
            write("name,Tc (K)\nR134a,374.3\n", "other.csv"),
            write(f"name,T (K),vapor_pressure (Pa)\n{curve}", "curve.csv"),
            write("smiles_1,smiles_2,x1,y1,T (K),equilibrium_pressure (kPa)\nCCO,O,0.2,0.5,350,80\n", "vle.csv"),
        ]
    )
    db.review.accept(source="boiling.csv", reason="made up, so not to be judged")
    db.check()
    db.train("gcgp", property="normal_boiling_temperature")
    flagged = db.flags(rule="name_mismatch")["measurement_id"].iat[0]
    trained = db.sql("SELECT max(measurement_id) FROM training_rows").iat[0, 0]
    db.review.reject([flagged, trained], reason="a test")

    queries = cookbook_queries()
    answers = {query.question: db.sql(query.sql) for query in queries}
    assert len(answers) == (DOCS / "cookbook.md").read_text("utf-8").count("```sql") >= 15
    assert [question for question, rows in answers.items() if rows.empty] == []
    with db.store.reading() as connection:
        for query in queries if db.location.server_url else [query for query in queries if query.runs_in_sqlite]:
            stored = connection.connection.cursor().execute(query.sql).fetchall()
            assert rounded(stored) == rounded(answers[query.question].itertuples(index=False)), query.question
    table = next(rows for question, rows in answers.items() if "vapour pressure" in question)
    assert list(table["vapor_pressure_pa"]) == approx(
        PropsSI("P", "T", list(table["temperature_k"]), "Q", 0, "R134a"), 0.01
    )
