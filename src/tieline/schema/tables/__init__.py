"""The normalized schema. Tables have singular names; the views that analysts use have plural ones."""

import pyarrow as pa
import sqlalchemy as sa

from tieline.schema.tables import correlations, curation, data, models, provenance, quality, subjects
from tieline.schema.tables.building import METADATA

__all__ = [
    "METADATA",
    "TABLES",
    "arrow_schema",
    "correlations",
    "curation",
    "data",
    "models",
    "provenance",
    "quality",
    "subjects",
]

TABLES: dict[str, sa.Table] = {table.name: table for table in METADATA.sorted_tables if "revision" in table.c}
"""The append-only tables, each after those that it refers to."""

_ARROW_TYPES = {
    sa.BigInteger: pa.int64(),
    sa.Double: pa.float64(),
    sa.Text: pa.string(),
    sa.Boolean: pa.bool_(),
    sa.DateTime: pa.timestamp("us"),
}


def arrow_schema(name: str) -> pa.Schema:
    return pa.schema({column.name: _ARROW_TYPES[type(column.type)] for column in TABLES[name].columns})
