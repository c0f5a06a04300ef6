"""The measured constants that checks and recommendations work on."""

from collections.abc import Collection

import pandas as pd
import pyarrow as pa

from tieline.warehouse.snapshot import Snapshot

Scope = Collection[str] | None
"""InChIKeys, or None for the whole store."""


def scope_table(scope: Scope) -> pa.Table:
    return pa.table({"inchikey": pa.array(list(scope or ()), pa.string())})


def in_scope(scope: Scope) -> str:
    """A condition on `inchikey`, for a query that is given `scope_table` as `scope`."""
    return "true" if scope is None else "inchikey IN (SELECT inchikey FROM scope)"


def measured_constants(warehouse: Snapshot, scope: Scope) -> pd.DataFrame:
    """Exact experimental and reference values of pure molecules, whatever their status."""
    return warehouse.frame(
        f"""SELECT measurement_id, inchikey, smiles, property, value, uncertainty, unit, origin, source, status
        FROM measurements JOIN molecule USING (inchikey)
        WHERE property IN (SELECT property FROM property WHERE is_constant) AND qualifier IS NULL
            AND solvent_id IS NULL AND origin IN ('experimental', 'reference') AND {in_scope(scope)}
        ORDER BY measurement_id""",
        scope=scope_table(scope),
    )
