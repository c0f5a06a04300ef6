"""Comparing stores and reading bundles, with no help from the import's own code."""

import json
from collections import Counter

import pandas as pd

from tieline.warehouse.snapshot import snapshot

# About the store itself and its people.
_OWN_VIEWS = ("revisions", "exports")
_OWN_COLUMNS = ("revision", "withdrawn_in", "reviewer", "superseded_by")


def views_of(db, with_ids=False):
    """Each view's rows. Ids are left out, or else only those of revisions."""
    found = {}
    with snapshot(db.location) as warehouse:
        for name in warehouse.views:
            # Each is worked out once, for those that build on it.
            table = warehouse.arrow(f"FROM {name}")
            warehouse.connection.register(f"all_{name}", table)
            warehouse.connection.execute(f"CREATE OR REPLACE VIEW {name} AS FROM all_{name}")
            columns = table.column_names
            kept = [f'"{c}"' for c in columns if c not in _OWN_COLUMNS and (with_ids or not c.endswith("_id"))]
            where = "WHERE result <> 'export'" * ("result" in columns)
            found[name] = Counter(warehouse.execute(f"SELECT {', '.join(kept)} FROM {name} {where}").fetchall())
    return {name: view for name, view in found.items() if name not in _OWN_VIEWS}


def rows(db, query):
    return sorted(db.sql(query).astype(object).where(pd.notna, None).itertuples(index=False, name=None), key=repr)


def last_revision(db):
    return rows(db, "SELECT max(revision) FROM revisions")[0][0]


def descriptor_of(folder):
    return json.loads((folder / "datapackage.json").read_bytes())


def all_text(folder):
    """All that a bundle holds, but for the contents of model files."""
    paths = [path for path in folder.rglob("*") if path.is_file() and path.parent.name != "files"]
    return "".join(pd.read_parquet(p).to_csv() if p.suffix == ".parquet" else p.read_text("utf-8") for p in paths)
