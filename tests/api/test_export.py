import hashlib
import json

import duckdb
import pandas as pd
import pyarrow.parquet as pq
import pytest

from tieline import TielineError


def test_a_bundle_opens_without_tieline(each_db, write, tmp_path):
    each_db.ingest(write("smiles,Tb (K)\nCCO,351.4(2)\n"), citation="A synthetic table", licence="CC0-1.0")
    folder = each_db.export(tmp_path / "bundle").folder
    assert pd.read_parquet(folder / "best_values.parquet")[["name", "value", "unit"]].values.tolist() == [
        ["ethanol", 351.4, "K"]
    ]
    assert duckdb.read_parquet(str(folder / "measurements.parquet"))["uncertainty"].fetchall() == [(0.2,)]
    assert pq.read_schema(folder / "measurements.parquet").field("temperature_k").metadata == {
        b"description": b"Temperature, K"
    }
    descriptor = json.loads((folder / "datapackage.json").read_text())
    assert descriptor["sources"] == [{"title": "table.csv", "citation": "A synthetic table", "licence": "CC0-1.0"}]
    for resource in descriptor["resources"]:
        assert resource["hash"] == "sha256:" + hashlib.sha256((folder / resource["path"]).read_bytes()).hexdigest()


def test_restricted_data_stays_home(db, write, tmp_path):
    db.ingest(write("smiles,Tm (K),Tb (K)\nCCO,159,\nCO,175,337\n", "open.csv"))
    secret = write(
        "smiles,name,Tb (K)\nCCO,SECRET a,123.456\nCC(Br)(Cl)CCI,SECRET b,444.555\nSECRET,c,1\n", "SECRET.csv"
    )
    db.ingest(secret, restricted=True)
    db.ingest(secret, map={"name": "name"})  # Forgetting the option later does not lift the restriction.

    def exported(**options):
        bundle = db.export(tmp_path / "bundle", **options)
        texts = [
            pd.read_parquet(path).to_csv() if path.suffix == ".parquet" else path.read_text()
            for path in bundle.folder.iterdir()
        ]
        return bundle, "".join(texts)

    marks = ("SECRET", "123.456", "444.555", "CC(Cl)(Br)CCI")
    bundle, text = exported()
    assert bundle.left_out == {"sources": 1, "measurements": 2, "molecules": 1} and bundle.rows["measurements"] == 3
    assert not any(mark in text for mark in marks) and "Left out as restricted" in text
    assert all(mark in exported(include_restricted=True)[1] for mark in marks)


def test_other_files_are_never_overwritten(db, write, tmp_path):
    db.ingest(write("smiles,Tb (K)\nCCO,351.4\n"))
    db.export(tmp_path / "bundle")
    notes = write("mine", "bundle/notes.txt")
    with pytest.raises(TielineError, match="not from an earlier export"):
        db.export(tmp_path / "bundle")
    assert notes.read_text() == "mine"
