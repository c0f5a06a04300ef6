import os
import shutil
import subprocess
import sys
from datetime import UTC, datetime

import pytest

import tieline
from tieline import TielineError
from tieline.warehouse.manifest import Manifest
from tieline.warehouse.snapshot import snapshot


def add_method(db, name):
    with db.store.revision("add") as revision:
        revision.append_new("method", [{"method": name}])


def methods(db, as_of=None):
    return list(db.sql("SELECT method FROM method ORDER BY method_id", as_of)["method"])


def test_it_is_never_stale_and_is_rebuilt_if_deleted(each_db):
    for name in "ab":
        add_method(each_db, name)
        assert methods(each_db)[-1] == name
    next((each_db.location.warehouse / "parts").glob("method-*")).unlink()
    assert methods(each_db) == ["a", "b"]
    shutil.rmtree(each_db.location.warehouse)
    assert methods(each_db) == ["a", "b"]


def test_a_restored_store_that_reuses_a_revision_number_is_noticed(db, tmp_path):
    add_method(db, "a")
    backup = shutil.copy(db.location.sqlite_path, tmp_path / "backup")
    add_method(db, "lost")
    assert methods(db) == ["a", "lost"]
    shutil.copy(backup, db.location.sqlite_path)
    add_method(db, "b")
    assert methods(db) == ["a", "b"]


def test_a_reader_keeps_its_files_and_small_parts_are_merged(db):
    add_method(db, "first")
    with snapshot(db.location) as reader:
        for number in range(12):
            add_method(db, str(number))
            methods(db)
        assert reader.execute("SELECT method FROM method").fetchall() == [("first",)]
    add_method(db, "last")
    assert len(methods(db)) == 14
    assert {path.name for path in (db.location.warehouse / "parts").iterdir()} == Manifest.read(
        db.location.warehouse
    ).files()
    assert len(Manifest.read(db.location.warehouse).parts["method"]) == 1


def test_as_of(db):
    for name in "ab":
        add_method(db, name)
    assert (methods(db, 2), methods(db, datetime.now(UTC).date())) == (["a"], ["a", "b"])
    for as_of, cause in [(9, "no revision 9"), ("1999-01-01", "on or before"), ("01/02/2027", "such as")]:
        with pytest.raises(TielineError, match=cause):
            methods(db, as_of)


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM method",
        "DROP VIEW method",
        "SELECT 1; SELECT 2",
        "COPY (SELECT 1) TO '{part}'",
        "WITH z AS (COPY (SELECT 1) TO '{part}') SELECT 1",
        "EXPLAIN ANALYZE COPY (SELECT 1) TO '{part}'",
        "FROM read_text('{other}')",
        "FROM '{other}'",
        "DESCRIBE FROM read_csv('{other}')",
        "FROM query('SELECT 1')",
        "ATTACH '{other}.db'",
        "INSTALL httpfs",
        "SET enable_external_access = true",
        "",
    ],
)
def test_sql_can_only_read_the_store(db, write, query):
    add_method(db, "a")
    methods(db)
    part = next((db.location.warehouse / "parts").glob("method-*"))
    with pytest.raises(TielineError):
        db.sql(query.format(part=part, other=write("a,b\n1,2\n")))
    assert methods(db) == ["a"]


@pytest.mark.parametrize(
    "query",
    ["show tables", "describe measurements", "summarize method", "explain from measurements", "from range(3) -- note",
     "pivot method on method in ('a') using count(*)", 'SELECT * FROM "METHOD";'],
)  # fmt: skip
def test_what_analysts_need_is_allowed(db, query):
    add_method(db, "a")
    assert len(db.sql(query)) > 0


def test_an_odd_folder_name(tmp_path):
    db = tieline.open(tmp_path / "it's [a] revision=1 ü%20?#")
    add_method(db, "a")
    assert methods(db, 2) == ["a"]


def test_the_quick_path_imports_nothing_heavy(each_db):
    add_method(each_db, "a")
    methods(each_db)
    place = {"TIELINE_HOME": str(each_db.location.home), "TIELINE_DB": each_db.location.server_url or ""}
    command = [sys.executable, "-X", "importtime", "-m", "tieline", "sql", "select count(*) from measurements"]
    done = subprocess.run(command, env=os.environ | place, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "duckdb" in imported and not imported & {"pandas", "sqlalchemy", "pyarrow", "numpy", "rdkit", "rich"}
