"""Writing a staged file as rows of one revision."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tieline.etl.loading import duplicates, small_duplicates
from tieline.etl.loading.corrections import carry_reviews
from tieline.etl.loading.grouping import NeedsOwnCommit, RevisionGroup
from tieline.etl.loading.parameters import tie_methods, write_given_sets
from tieline.etl.loading.staging import Staging
from tieline.schema.location import Location
from tieline.schema.merges import redirected, update_redirects
from tieline.schema.revision import Revision
from tieline.schema.tables import arrow_schema
from tieline.warehouse.snapshot import snapshot

SeriesIds = Callable[[Any, Any], Any]
"""The stored series for staged series and solvents."""

_NONE = pa.table({"measurement_id": pa.array([], pa.int64())})
_SUBJECT = pa.schema(dict.fromkeys(("system_id", "reaction_id", "geometry_id"), pa.int64()))
_SERIES = _SUBJECT.append(pa.field("label", pa.string()))
_SOLVENT_BITS = 28
_SERIES_AT_ONCE = 200_000


def _series_code(series: Any, solvent: Any) -> Any:
    """One number for a staged series in a solvent, so that millions of pairs need no Python object each."""
    return np.asarray(series) << _SOLVENT_BITS | np.asarray(solvent)


def merges_in(revision: Revision) -> dict[str, dict[int, int]]:
    return {subject: redirected(revision.connection, subject) for subject in ("molecule", "system", "solvent")}


class LoadWriter:
    """Ids are the staged numbers plus an offset, so a duplicate just leaves a gap."""

    def __init__(self, revision: Revision, staging: Staging, merged: dict[str, dict[int, int]]) -> None:
        """`merged` is from `merges_in`, and is kept up to date."""
        self._revision = revision
        self._staging = staging
        self._is_new = np.ones(staging.value_count, dtype=bool)
        self._is_new[staging.repeated] = False
        self._repeated = self._retired = _NONE
        self._reviewed: dict[int, int] = {}
        """For a staged value that was reviewed in an earlier life, the id that it had then."""
        self._stored = staging.subjects.register(revision)
        self._columns = self._column_rows()
        self._merged = merged
        if not merged["molecule"].keys().isdisjoint(self._stored.molecule_ids.tolist()):
            update_redirects(revision)
            merged.update(merges_in(revision))

    @property
    def new_value_count(self) -> int:
        return int(self._is_new.sum())

    def compare_with_store(
        self, location: Location, source_id: int, is_new_source: bool, superseded: Sequence[int]
    ) -> None:
        if not superseded and small_duplicates.is_small(self._staging):
            given = self._merged, self._staging, self._columns, self._stored, source_id, is_new_source
            if (found := small_duplicates.already_stored(self._revision, *given)) is not None:
                self._note_repeated(list(found), list(found.values()))
                return
        if isinstance(self._revision, RevisionGroup):
            raise NeedsOwnCommit
        if is_new_source and not superseded:
            return
        ids = self._store_ids()
        with snapshot(location, memory_limit=duplicates.MEMORY_LIMIT, preserve_insertion_order=False) as warehouse:
            pairs = duplicates.already_stored(warehouse, self._staging, ids, source_id, superseded)
            self._note_repeated(pairs["staged"].to_numpy(), pairs["measurement_id"].to_numpy())
            if superseded:
                self._retired = duplicates.no_longer_held(warehouse, superseded, self._repeated)
            if warehouse.files["review"]:
                pairs = duplicates.reviewed_before(warehouse, self._staging, ids, source_id, superseded, self._retired)
                self._reviewed = dict(zip(*self._only_new(pairs).to_pydict().values(), strict=True))

    def _note_repeated(self, staged: Any, measurement_ids: Any) -> None:
        if len(staged):
            self._is_new[staged] = False
            self._repeated = pa.table({"measurement_id": np.unique(measurement_ids)})

    def _store_ids(self) -> duplicates.StoreIds:
        def numbered(name: str, table: pa.Table, subject: str | None = None) -> pa.Table:
            if subject and (kept := self._merged[subject]):
                column = f"{subject}_id"
                ids = pa.array([kept.get(id_, id_) for id_ in table[column].to_pylist()], pa.int64())
                table = table.drop_columns(column).append_column(column, ids)
            return table.append_column(name, pa.arange(0, len(table)))

        return duplicates.StoreIds(
            numbered("column", pa.Table.from_pylist(self._columns, arrow_schema("data_column"))),
            numbered("subject", pa.Table.from_pylist(self._stored.keys, _SUBJECT), "system"),
            numbered("solvent", pa.table({"solvent_id": pa.array(self._stored.solvent_ids, pa.int64())}), "solvent"),
            numbered("molecule", pa.table({"molecule_id": self._stored.molecule_ids}), "molecule"),
        )

    def write(
        self, load: Mapping[str, Any], superseded: Sequence[int], report: Callable[[float], None]
    ) -> dict[str, Any]:
        """Returns the load's row. `load` has its columns, less the id and the counts."""
        revision, staging = self._revision, self._staging
        loaded, used_series, used_columns, point_count = self._survey()
        read, usable = staging.count_lines(), staging.count_usable_lines()
        counts = {
            "rows_read": read,
            "rows_loaded": loaded,
            "rows_duplicate": usable - loaded,
            "rows_rejected": read - usable,
        }
        (load_id,) = revision.append_new("load", [{**load, **counts}])

        def of_load(table: pa.Table) -> pa.Table:
            return table.append_column("load_id", pa.repeat(load_id, len(table)))

        revision.append("supersession", [{"superseded_by": load_id, "load_id": earlier} for earlier in superseded])
        for name, measurements in (("repetition", self._repeated), ("retirement", self._retired)):
            if len(measurements):
                revision.append(name, of_load(measurements))
        staging.subjects.record_claims(revision, self._stored, load_id)
        series_ids = self._append_series(used_series, load_id)
        column_ids = np.zeros(len(self._columns), dtype=np.int64)
        column_ids[used_columns] = revision.append_new(
            "data_column", [{**self._columns[i], "load_id": load_id} for i in np.flatnonzero(used_columns)]
        )
        # No gap is left at the end, so the next file's ids are the same whether or not it shares this commit.
        first_point = revision.new_ids("point", point_count).start
        first_value = revision.new_ids("measurement", np.flatnonzero(self._is_new).max(initial=-1).item() + 1).start

        def with_ids(staged: pa.Table) -> pa.Table:
            new = self._only_new(staged)
            return new.append_column("measurement_id", pc.add(new["staged"], first_value))

        batches = staging.read("values", "compositions", "doubts", "flags", "rejections")
        for number, (values, compositions, doubts, flags, rejections) in enumerate(batches):
            values = with_ids(values)
            values = values.append_column("point_id", pc.add(values["point"], first_point))
            self._write_values(values, compositions, series_ids, column_ids)
            for found in filter(len, (doubts, flags)):
                revision.append_new("flag", with_ids(found).drop_columns("staged"))
            if len(rejections):
                revision.append_new("rejection", of_load(rejections))
            report((number + 1) / staging.batch_count)
        self._write_curves(series_ids, column_ids)
        self._write_parameter_sets(load_id)
        tie_methods(revision, load_id, staging.ran_with.values())
        if self._reviewed:
            carry_reviews(revision, {staged + first_value: id_ for staged, id_ in self._reviewed.items()})
        return {**load, **counts, "load_id": load_id}

    def _column_rows(self) -> list[dict[str, Any]]:
        properties = ({"property": column.property} for column, _ in self._staging.columns)
        property_ids, _ = self._revision.find_or_add("property", "property", properties)  # Staging took no other.
        methods = ({"method": column.method} for column, _ in self._staging.columns if column.method)
        method_ids, _ = self._revision.find_or_add("method", "method", methods)
        return [
            column._asdict()
            | {"property_id": property_ids[column.property], "method_id": method_ids.get(column.method), "place": place}
            for column, place in self._staging.columns
        ]

    def _only_new(self, table: pa.Table) -> pa.Table:
        is_new = self._is_new[table["staged"].to_numpy()]
        return table if is_new.all() else table.filter(is_new)

    def _survey(self) -> tuple[int, NDArray[np.int64], NDArray[np.bool_], int]:
        """How many rows have something new, the codes of their series, which columns, and the points up to the last."""
        staging = self._staging
        sizes = {"row": staging.row_count, "column": len(staging.columns)}
        used = {name: np.zeros(size, dtype=bool) for name, size in sizes.items()}
        point_count, codes = 0, [np.array([_series_code(c.series, c.solvent) for c in staging.curves], np.int64)]
        for (values,) in staging.read("values", columns=["staged", "point", "series", "solvent", *sizes]):
            values = self._only_new(values)
            point_count = values["point"][-1].as_py() + 1 if len(values) else point_count
            codes.append(pd.unique(_series_code(values["series"], values["solvent"])))
            for name, is_used in used.items():
                is_used[values[name].to_numpy()] = True
        for curve in staging.curves:
            used["row"][curve.row] = used["column"][curve.column] = True
        used["row"][[row for row, _, _ in staging.parameter_sets]] = True
        if not staging.value_count and not staging.curves:
            used["row"][list(staging.ran_with)] = True
        return staging.count_lines(used["row"]), np.unique(np.concatenate(codes)), used["column"], point_count

    def _append_series(self, codes: NDArray[np.int64], load_id: int) -> SeriesIds:
        labelled = [{**self._stored.keys[key], "label": label} for key, label, _ in self._staging.subjects.series]
        subjects, solvents = pa.Table.from_pylist(labelled, _SERIES), pa.array(self._stored.solvent_ids, pa.int64())
        first = self._revision.new_ids("series", len(codes)).start
        for start in range(0, len(codes), _SERIES_AT_ONCE):
            series, solvent = np.divmod(codes[start : start + _SERIES_AT_ONCE], 1 << _SOLVENT_BITS)
            rows = subjects.take(series).append_column("solvent_id", solvents.take(solvent))
            rows = rows.append_column("series_id", pa.arange(first + start, first + start + len(rows)))
            self._revision.append("series", rows.append_column("load_id", pa.repeat(load_id, len(rows))))
        return lambda series, solvent: first + np.searchsorted(codes, _series_code(series, solvent))

    def _write_values(
        self, values: pa.Table, compositions: pa.Table, series_ids: SeriesIds, column_ids: NDArray[np.int64]
    ) -> None:
        molecule_ids = pa.array(self._stored.molecule_ids)
        points = values.take(np.flatnonzero(np.diff(values["point"].to_numpy(), prepend=-1)))
        self._revision.append(
            "point",
            points.select(["point_id", "temperature_k", "pressure_pa"]).append_column(
                "series_id", [series_ids(points["series"], points["solvent"])]
            ),
        )
        if len(compositions):
            shares = points.select(["row", "point_id"]).join(compositions, "row", join_type="inner").sort_by("point_id")
            shares = shares.append_column("molecule_id", molecule_ids.take(shares["molecule"]))
            self._revision.append("composition", shares.drop_columns(["row", "molecule"]))
        kept = [name for name in arrow_schema("measurement").names if name in values.column_names]
        self._revision.append(
            "measurement",
            values.select(kept)
            .append_column("data_column_id", [column_ids[values["column"].to_numpy()]])
            .append_column("component_id", molecule_ids.take(values["molecule"])),
        )

    def _write_curves(self, series_ids: SeriesIds, column_ids: NDArray[np.int64]) -> None:
        if not self._staging.curves:
            return
        _, series, solvents, columns, curves = zip(*self._staging.curves, strict=True)
        states = zip(series_ids(series, solvents).tolist(), curves, strict=True)
        point_ids = self._revision.append_new("point", [{**curve._asdict(), "series_id": s} for s, curve in states])
        links = zip(curves, point_ids, column_ids[list(columns)].tolist(), strict=True)
        ids = self._revision.append_new(
            "curve",
            [{**curve._asdict(), "point_id": point, "data_column_id": column} for curve, point, column in links],
        )
        samples = {
            "curve_id": np.repeat(ids, [len(curve.x) for curve in curves]),
            "position": np.concatenate([np.arange(len(curve.x)) for curve in curves]),
            "x": np.concatenate([curve.x for curve in curves], dtype=float),
            "value": np.concatenate([curve.y for curve in curves], dtype=float),
        }
        self._revision.append("curve_value", pa.table(samples))

    def _write_parameter_sets(self, load_id: int) -> None:
        sets = [(self._stored.keys[subject], given) for _, subject, given in self._staging.parameter_sets]
        write_given_sets(self._revision, load_id, sets)
