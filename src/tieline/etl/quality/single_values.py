"""Rules that judge each value alone: its range, and the conditions that it needs. They run inside every load."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tieline.chem.properties import Property
from tieline.etl.batch import Column
from tieline.etl.quality.expectations import failing_rows, library

VERSION = 1
MAX_TEMPERATURE_K = 25_000
MAX_PRESSURE_PA = 1e12
_NUMBERS = ("value", "temperature_k", "pressure_pa")


def _rules() -> list[tuple[str, Any, str]]:
    """Name, expectation and message. A message may use the columns of `_with_requirements`."""
    expect = library().expectations

    def ordered(larger: str, smaller: str) -> Any:
        return expect.ExpectColumnPairValuesAToBeGreaterThanB(column_A=larger, column_B=smaller, or_equal=True)

    def within(column: str, maximum: float) -> Any:
        return expect.ExpectColumnValuesToBeBetween(column=column, min_value=0, max_value=maximum)

    def stated(condition: str) -> tuple[str, Any, str]:
        expectation = expect.ExpectColumnValuesToNotBeNull(column=f"needed_{condition}")
        return "missing_condition", expectation, f"{{property}} needs a {condition}, and the source gives none"

    return [
        ("range", ordered("value", "minimum"), "{value:.6g} {unit} is below any known {property} ({minimum:g} {unit})"),
        ("range", ordered("maximum", "value"), "{value:.6g} {unit} is above any known {property} ({maximum:g} {unit})"),
        ("range", within("temperature_k", MAX_TEMPERATURE_K), "a temperature of {temperature_k:.6g} K is not credible"),
        ("range", within("pressure_pa", MAX_PRESSURE_PA), "a pressure of {pressure_pa:.6g} Pa is not credible"),
        *map(stated, ("temperature", "pressure", "phase")),
    ]


def flag_single_values(
    values: pa.Table, columns: Sequence[Column], properties: Mapping[str, Property]
) -> list[dict[str, Any]]:
    """Flags for `values`, which has measurement_id, value, temperature_k, pressure_pa and a position in `columns`."""
    if len(values) == 0:
        return []
    names, expectations, messages = zip(*_rules(), strict=True)
    # A column whose extremes pass has no value that fails, and most do: only the others are validated in full.
    extremes = _with_requirements(_extremes(values), columns, properties)
    failures = failing_rows(extremes, expectations)
    doubtful = extremes["column"].loc[[row for rows in failures for row in rows]].unique()
    rows = values.select(["measurement_id", "column", *_NUMBERS]).filter(pc.is_in(values["column"], pa.array(doubtful)))
    frame = _with_requirements(rows.to_pandas(), columns, properties)
    failed = [index for index, rows in enumerate(failures) if rows]
    return [
        {
            "measurement_id": row["measurement_id"],
            "rule": names[index],
            "rule_version": VERSION,
            "severity": "suspect",
            "message": messages[index].format(**row),
        }
        for index, rows in zip(failed, failing_rows(frame, [expectations[index] for index in failed]), strict=True)
        for row in frame.loc[rows].to_dict("records")
    ]


def _extremes(values: pa.Table) -> pd.DataFrame:
    """Three rows per column: its least numbers, its greatest, and its least again with a gap wherever it has one."""
    ends = [("min", True), ("max", True), ("min", False)]
    aggregates = [
        values.group_by("column").aggregate(
            [(name, end, pc.ScalarAggregateOptions(skip_nulls=skip)) for name in _NUMBERS]
        )
        for end, skip in ends
    ]
    return pa.concat_tables(table.rename_columns(["column", *_NUMBERS]) for table in aggregates).to_pandas()


def _with_requirements(
    frame: pd.DataFrame, columns: Sequence[Column], properties: Mapping[str, Property]
) -> pd.DataFrame:
    entries = [properties[column.property] for column in columns]

    def per_row(items: Sequence[Any]) -> Any:
        return np.array(items)[frame["column"].to_numpy()]

    def needed(condition: str, given: Any) -> Any:
        return np.where(per_row([condition in entry.conditions for entry in entries]), given, 0.0)

    return frame.assign(
        property=per_row([entry.key for entry in entries]),
        unit=per_row([entry.unit if entry.unit != "1" else "" for entry in entries]),
        minimum=per_row([float(entry.minimum) for entry in entries]),
        maximum=per_row([float(entry.maximum) for entry in entries]),
        needed_temperature=needed("temperature", frame["temperature_k"]),
        needed_pressure=needed("pressure", frame["pressure_pa"]),
        needed_phase=needed("phase", per_row([0.0 if column.phase else np.nan for column in columns])),
    )
