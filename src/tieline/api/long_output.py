"""Writing a DataFrame of millions of rows whose texts are categorical, as reactions times solvents are."""

import csv
import io
from pathlib import Path

import duckdb
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tieline.api.output import chosen_format, opened, write_result
from tieline.warehouse.spreadsheets import csv_cell

_ROWS_AT_ONCE = 50_000


def write_long_frame(frame: pd.DataFrame, format: str | None, output: Path | None) -> None:
    """As `write_frame`, in bounded memory. For CSV, each distinct text is escaped once."""
    if chosen_format(format, output) != "csv":
        with duckdb.connect() as connection:
            write_result(connection.register("result", frame), "FROM result", format, output)
        return
    fields = {
        name: pa.array(map(_field, frame[name].cat.categories), pa.string())
        for name in frame.select_dtypes("category").columns
    }
    with opened(output, is_binary=False) as stream:
        stream.write(",".join(frame.columns) + "\n")
        for start in range(0, len(frame), _ROWS_AT_ONCE):
            rows = pa.RecordBatch.from_pandas(frame[start : start + _ROWS_AT_ONCE], preserve_index=False)
            cells = (fields[n].take(rows[n].indices) if n in fields else rows[n].cast("string") for n in frame.columns)
            lines = pc.binary_join_element_wise(*cells, ",", null_handling="replace")
            stream.write("\n".join(lines.to_numpy(zero_copy_only=False)) + "\n")


def _field(text: str) -> str:
    line = io.StringIO()
    csv.writer(line).writerow([csv_cell(text), ""])
    return line.getvalue().removesuffix(",\r\n")
