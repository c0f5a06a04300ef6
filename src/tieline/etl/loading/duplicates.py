"""Finding the staged values that their source has already given.

A duplicate has the same source, subject, state, property and value. The search runs in DuckDB under the
revision lock, because a unique index in the store would triple the time of a load.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tieline.etl.loading.staging import Staging
from tieline.warehouse.snapshot import Snapshot, connect, literal

# DuckDB spills to disk past this.
MEMORY_LIMIT = "600MB"

_MEANING = ("property_id", "phase", "origin", "method_id", "reference_state", "standard_state")
_SUBJECT = ("system_id", "solvent_id", "geometry_id")
_READING = ("temperature_k", "pressure_pa", "value", "value_max", "qualifier")
_COMPOSITION = (
    "string_agg((phase, {molecule}, mole_fraction, concentration_mol_m3)::TEXT, ',' ORDER BY phase, {molecule})"
)


def _staged(staging: Staging, kind: str) -> str:
    return f"read_parquet([{', '.join(map(literal, staging.files(kind)))}], hive_partitioning = false)"


def repeated_in_file(staging: Staging) -> NDArray[np.int64]:
    """The staged values that repeat an earlier one of the file."""
    meanings: dict[Any, int] = {}
    numbers = [
        meanings.setdefault(c._replace(heading="", molar_mass_power=0), len(meanings)) for c, _ in staging.columns
    ]
    columns = pa.table({"column": pa.arange(0, len(numbers)), "meaning": pa.array(numbers, pa.int64())})
    key = ", ".join(("subject", "meaning", "molecule", "composition", *_READING))
    # The hash only narrows the search down. Equality of the whole key decides.
    query = f"""
        WITH mix AS (
            SELECT row, {_COMPOSITION.format(molecule="molecule")} AS composition
            FROM {_staged(staging, "compositions")} GROUP BY row),
        keyed AS NOT MATERIALIZED (
            SELECT staged, {key} FROM {_staged(staging, "values")} JOIN columns USING ("column")
            LEFT JOIN mix USING (row))
        SELECT staged FROM keyed WHERE hash({key}) IN (SELECT hash({key}) FROM keyed GROUP BY 1 HAVING count(*) > 1)
        QUALIFY row_number() OVER (PARTITION BY {key} ORDER BY staged) > 1"""
    with connect(staging.folder / "spill", memory_limit=MEMORY_LIMIT, preserve_insertion_order=False) as connection:
        connection.register("columns", columns)
        return connection.execute(query).fetchnumpy()["staged"].astype(np.int64)


def already_stored(
    warehouse: Snapshot,
    staging: Staging,
    source_id: int,
    superseded: Sequence[int],
    *,
    columns: pa.Table,
    subjects: pa.Table,
    molecules: pa.Table,
) -> pa.Table:
    """Pairs of `staged` and the `measurement_id` that it repeats.

    The tables give store ids for the staged numbers. Against a load that is being superseded, a changed
    uncertainty is a correction, not a repetition.
    """
    same = " AND ".join(
        f"new.{name} IS NOT DISTINCT FROM old.{name}"
        for name in (*_MEANING, *_SUBJECT, *_READING, "component_id", "composition")
    )
    return warehouse.arrow(
        f"""
        WITH new_mix AS (
            SELECT row, {_COMPOSITION.format(molecule="molecule_id")} AS composition
            FROM {_staged(staging, "compositions")} JOIN staged_molecules USING (molecule) GROUP BY row),
        new AS (
            SELECT *, molecule_id AS component_id FROM {_staged(staging, "values")}
            JOIN staged_columns USING ("column") JOIN staged_subjects USING (subject)
            LEFT JOIN staged_molecules USING (molecule) LEFT JOIN new_mix USING (row)),
        old_point AS (
            SELECT point_id, temperature_k, pressure_pa, {", ".join(_SUBJECT)} FROM point JOIN series USING (series_id)
            WHERE load_id IN (SELECT load_id FROM load WHERE source_id = $1)),
        old_mix AS (
            SELECT point_id, {_COMPOSITION.format(molecule="molecule_id")} AS composition
            FROM composition SEMI JOIN old_point USING (point_id) GROUP BY point_id),
        old AS (
            SELECT * FROM measurement JOIN data_column USING (data_column_id) JOIN old_point USING (point_id)
            LEFT JOIN old_mix USING (point_id) ANTI JOIN retirement USING (measurement_id))
        SELECT new.staged, min(old.measurement_id) AS measurement_id FROM new JOIN old ON {same}
        WHERE len($2::BIGINT[]) = 0 OR new.uncertainty IS NOT DISTINCT FROM old.uncertainty
        GROUP BY new.staged""",
        [source_id, list(superseded)],
        staged_columns=columns,
        staged_subjects=subjects,
        staged_molecules=molecules,
    )


def no_longer_held(warehouse: Snapshot, superseded: Sequence[int], repeated: pa.Table) -> pa.Table:
    """The measurements that only the superseded loads hold, and that the new one does not repeat."""
    return warehouse.arrow(
        """
        WITH holding AS NOT MATERIALIZED (
            SELECT load_id, measurement_id FROM measurement JOIN data_column USING (data_column_id)
            UNION ALL SELECT load_id, measurement_id FROM repetition),
        going AS (SELECT unnest($1::BIGINT[]) AS load_id)
        SELECT measurement_id FROM holding SEMI JOIN going USING (load_id)
        EXCEPT SELECT measurement_id FROM holding ANTI JOIN going USING (load_id) ANTI JOIN supersession USING (load_id)
        EXCEPT SELECT measurement_id FROM repeated
        ORDER BY 1""",
        [list(superseded)],
        repeated=repeated,
    )
