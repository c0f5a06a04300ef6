"""The files of a bundle, each with its entry for the descriptor."""

import json
import re
import shutil
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from tieline.errors import TielineError
from tieline.schema.files import FileStore, sha256_of
from tieline.warehouse import spreadsheets
from tieline.warehouse.bundle import FILES_FOLDER

Resource = dict[str, Any]

ROWS_PER_GROUP = 250_000
MEDIA_TYPES = {
    "parquet": "application/vnd.apache.parquet",
    "csv": "text/csv",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}
# About ten minutes' work, and more than a spreadsheet opens with ease.
_MOST_XLSX_CELLS = 100_000_000
_MOST_XLSX_COLUMNS = 16_384

_UNIT_BY_ENDING = {"_k": "K", "_pa": "Pa", "_m": "m", "_g_mol": "g/mol", "_mol_m3": "mol/m3", "mole_fraction": "1"}
_IN_THE_ROWS_UNIT = (
    "value",
    "value_max",
    "uncertainty",
    "corrected_value",
    "lower_95",
    "upper_95",
    "minimum",
    "maximum",
)
_UNIT_COLUMNS = dict.fromkeys(_IN_THE_ROWS_UNIT, "unit") | {"x": "x_unit"}
_FIELD_TYPES = {
    "integer": pa.types.is_integer,
    "number": lambda kind: pa.types.is_floating(kind) or pa.types.is_decimal(kind),
    "boolean": pa.types.is_boolean,
    "datetime": pa.types.is_timestamp,
    "date": pa.types.is_date,
    "string": pa.types.is_string,
}


def described(schema: pa.Schema, describe: Callable[[str], str | None], constants: Mapping[str, str]) -> pa.Schema:
    """With each column's description, and its unit or the column that has it. `constants` has units by key."""
    fields = []
    for name, kind in zip(spreadsheets.distinct_names(schema.names), schema.types, strict=True):
        facts = {"description": describe(name)}
        if _UNIT_COLUMNS.get(name) in schema.names:
            facts["unit_column"] = _UNIT_COLUMNS[name]
        elif facts["description"]:
            by_ending = next((unit for ending, unit in _UNIT_BY_ENDING.items() if name.endswith(ending)), None)
            is_of_constant = re.sub("_(uncertainty|basis)$", "", name) in constants
            facts["unit"] = constants.get(name.removesuffix("_uncertainty")) if is_of_constant else by_ending
        fields.append(pa.field(name, kind, metadata={key: text for key, text in facts.items() if text}))
    return pa.schema(fields)


def write_parquet(
    folder: Path, path: str, schema: pa.Schema, batches: Iterable[pa.RecordBatch], row_is: str, revision: int
) -> Resource:
    columns = {field.name: {k.decode(): v.decode() for k, v in (field.metadata or {}).items()} for field in schema}
    # Only Arrow reads the metadata of a field. Polars and DuckDB read that of the file.
    facts = {"description": row_is, "tieline_revision": str(revision), "columns": json.dumps(columns)}
    schema, rows = schema.with_metadata(facts), 0
    (folder / path).parent.mkdir(exist_ok=True)
    # Floats seldom repeat, and trying a dictionary on them is slow.
    repetitive = [field.name for field in schema if not pa.types.is_floating(field.type)]
    with pq.ParquetWriter(folder / path, schema, compression="zstd", use_dictionary=repetitive) as writer:
        for batch in batches:
            writer.write_batch(pa.RecordBatch.from_arrays(batch.columns, schema=schema))
            rows += len(batch)
    fields = [
        {
            "name": field.name,
            "type": next((name for name, is_kind in _FIELD_TYPES.items() if is_kind(field.type)), "any"),
            **columns[field.name],
        }
        for field in schema
    ]
    return _resource(folder, path) | {"description": row_is, "rows": rows, "schema": {"fields": fields}}


def refuse_if_too_large_for_xlsx(table: Resource) -> None:
    width = len(table["schema"]["fields"])
    if table["rows"] * width > _MOST_XLSX_CELLS or width > _MOST_XLSX_COLUMNS:
        raise TielineError(
            f"{table['name']} has {table['rows']:,} rows of {width:,} columns, and a workbook takes at most "
            f"{_MOST_XLSX_CELLS:,} cells: choose fewer with --sql, or ask for CSV"
        )


def write_copy(folder: Path, table: Resource, format: str) -> Resource:
    """A table that has been written as Parquet, in another format."""
    path = f"{table['name']}.{format}"
    with pq.ParquetFile(folder / table["path"]) as file:
        if format == "csv":
            spreadsheets.write_csv(file.schema_arrow, file.iter_batches(), folder / path)
        else:
            with (folder / path).open("wb") as stream:
                rows = spreadsheets.rows_of(file.iter_batches(5000))
                spreadsheets.write_xlsx(table["name"], file.schema_arrow.names, rows, stream)
    return _resource(folder, path) | {"description": f"The rows of {table['path']}"}


def write_kept_file(folder: Path, files: FileStore, sha256: str, description: str) -> Resource:
    path = f"{FILES_FOLDER}/{sha256}"
    (folder / FILES_FOLDER).mkdir(exist_ok=True)
    shutil.copyfile(files.fetch(sha256), folder / path)
    return _resource(folder, path, sha256) | {"description": description}


def _resource(folder: Path, path: str, sha256: str | None = None) -> Resource:
    format = path.partition(".")[2]
    return {
        "name": path.removesuffix(".parquet").replace("/", "-"),
        "path": path,
        **({"format": format} if format else {}),
        "mediatype": MEDIA_TYPES.get(format, "application/octet-stream"),
        "bytes": (folder / path).stat().st_size,
        "hash": f"sha256:{sha256 or sha256_of(folder / path)}",
    }
