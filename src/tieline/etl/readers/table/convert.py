"""Turns the rows of a table into batches, a column at a time."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from tieline.chem.vocabulary import Phase
from tieline.etl.batch import COMPOSITIONS, PROBLEMS, ROWS, VALUES, Batch, Column, arrow_table
from tieline.etl.readers.table.chunks import Chunk, Grid, Indices, Mask, distinct, filled, matches, present
from tieline.etl.readers.table.layout import Layout, ValueColumn
from tieline.etl.readers.table.numbers import Marks
from tieline.etl.readers.table.rows import Rows
from tieline.etl.readers.table.spellings import PHASES, squeezed
from tieline.etl.readers.table.values import read_values

_BASES = {"x": "mole_fraction", "y": "mole_fraction", "z": "mole_fraction"}
_AMOUNT_PHASES: dict[str | None, Phase] = {"y": "gas", "z": "overall"}


class Converter:
    """Reads the chunks of one table."""

    def __init__(self, layout: Layout, grid: Grid) -> None:
        self.layout, self._place = layout, grid.place
        self._marks = Marks(grid.typed)
        self._usual_width: int | None = None
        self._by_amount: dict[tuple[str, float] | None, list[ValueColumn]] = {}
        for column in layout.values:
            self._by_amount.setdefault(column.heading.amount, []).append(column)

    def batches(self, chunk: Chunk) -> Iterator[Batch]:
        """One batch, or one for each composition that a heading states, since a row has only one."""
        misshapen = self._misshapen(chunk)
        table = Rows(chunk, self.layout, self._marks, ~misshapen)
        for width in np.unique(chunk.widths[misshapen]).tolist():
            reason = f"it has {width} cells, which do not line up with the {len(self.layout.header)} headings"
            table.reject(misshapen & (chunk.widths == width), reason)
        indices = self.layout.subjects.indices
        codes, identities = distinct([table.cells(index) for index in indices], len(chunk))
        notations = {index: self._marks.notation(index) for index in indices}
        subjects = [self.layout.subjects.subject(identity, notations) for identity in identities]
        sizes = np.array([len(subject.components) if subject else 0 for subject in subjects])[codes]
        self._reject_unusable(table, sizes)
        compositions = self._compositions(table, sizes)

        parts = []
        for amount, value_columns in self._by_amount.items():
            columns: dict[Column, int] = {}
            values = [part for column in value_columns for part in read_values(table, column, columns)]
            parts.append((amount, list(columns), _joined(VALUES, values)))
        accounted = np.zeros(len(chunk), dtype=bool)
        for found in (*table.problems, *(values for _, _, values in parts)):
            accounted[found["row"].to_numpy()] = True
        table.reject(~accounted, "it holds no value")

        for position, (amount, meanings, found) in enumerate(parts):
            used = np.zeros(len(chunk), dtype=bool)
            used[found["row"].to_numpy()] = True
            problems = _joined(PROBLEMS, [] if position else table.problems)
            shares = [part.filter(used[part["row"].to_numpy()]) for part in compositions]
            if amount:
                rows = np.flatnonzero(used)
                shares.append(_composition(rows, "liquid", 0, amount[0], np.full(len(rows), amount[1])))
            # Only the subjects of rows with values are handed on, so that a rejected row registers no molecule.
            kept, renumbered = np.unique(codes[used], return_inverse=True)
            subject = np.zeros(len(chunk), dtype=np.int32)
            subject[used] = renumbered
            batch = Batch(
                list(filter(None, (subjects[code] for code in kept.tolist()))),
                meanings,
                arrow_table(ROWS, number=chunk.numbers, subject=pa.array(subject, mask=~used), raw_text=chunk.texts),
                found,
                _joined(COMPOSITIONS, shares),
                problems,
                place=self._place,
                progress=chunk.progress,
            )
            used[problems["row"].to_numpy()] = True
            if used.any():
                yield batch if used.all() else _only(batch, used)

    def _misshapen(self, chunk: Chunk) -> Mask:
        """Rows that would shift. Most rows may end with a spare delimiter, but then each must."""
        header = self.layout.header
        if self._usual_width is None:
            named = max(index for index, heading in enumerate(header) if heading.text) + 1
            counts = np.bincount(chunk.widths[~chunk.filled_beyond(len(header))], minlength=len(header) + 1)
            counts[:named] = 0
            self._usual_width = int(counts.argmax()) if counts.max() > counts[len(header)] else len(header)
        fits = chunk.widths == self._usual_width
        if self._usual_width != len(header):
            fits |= (chunk.widths == len(header)) & filled(chunk.column(len(header) - 1))
        return ~fits | chunk.filled_beyond(len(header))

    def _reject_unusable(self, table: Rows, sizes: Indices) -> None:
        table.reject(sizes == 0, "it names no molecule")
        descriptors = self.layout.descriptors
        for key in ("solvent_id", "reaction_id"):
            if key in descriptors:
                table.reject(filled(table.cells(descriptors[key])), f"its {key} has meaning only in another store")
        if "status" in descriptors:
            table.reject(matches(table.cells(descriptors["status"]), "(?i)^rejected$"), "its status is rejected")

    def _compositions(self, table: Rows, sizes: Indices) -> list[pa.Table]:
        """Rejects the rows whose composition is unreadable or incomplete."""
        parts = []
        known: dict[tuple[Phase | None, str | None], Indices] = {}
        for index, heading in self.layout.subjects.amounts.items():
            amounts, reasons = table.condition(index)
            table.reject(present(reasons), reasons)
            component, stated = heading.component or 0, ~np.isnan(amounts)
            # A pure row of a mixture table leaves its last components out.
            alone = (component == 0) & (sizes == 1) & (amounts != 1)
            table.reject(
                stated & (alone | (component >= sizes) & (amounts != 0)), "a component with a share is unnamed"
            )
            phase = heading.phase or _AMOUNT_PHASES.get(heading.key)
            seen = known.setdefault((phase, heading.key), np.zeros(len(sizes), dtype=int))
            seen += stated & (component < sizes)
            if heading.key != "molarity":
                rows = np.flatnonzero(stated & (sizes > 1) & (component < sizes))
                parts.append((rows, phase, component, heading.key or "", amounts[rows]))
        if known:
            table.reject(np.max(list(known.values()), axis=0) < sizes - 1, "its composition is missing")
        # A table that gives one composition in two ways is read by the first.
        first = dict(reversed(known.keys()))
        return [
            _composition(rows, phase or self._row_phases(table, rows), component, key, amounts)
            for rows, phase, component, key, amounts in parts
            if first[phase] in (key, "molarity")
        ]

    def _row_phases(self, table: Rows, rows: Indices) -> pa.Array | str:
        """A lone composition is that of the row's phase, or else of the liquid."""
        index = self.layout.descriptors.get("phase")
        if index is None or any(heading.key == "y" for heading in self.layout.subjects.amounts.values()):
            return "liquid"
        codes, cells = distinct([table.cells(index).take(rows)], len(rows))
        return pa.array([PHASES.get(squeezed(cell), "liquid") for (cell,) in cells], pa.string()).take(codes)


def _composition(rows: Any, phase: pa.Array | str, component: int, key: str, amounts: Any) -> pa.Table:
    return arrow_table(
        COMPOSITIONS,
        row=rows,
        phase=pa.repeat(phase, len(rows)) if isinstance(phase, str) else phase,
        component=np.full(len(rows), component),
        basis=pa.repeat(_BASES.get(key, key), len(rows)),
        amount=amounts,
    )


def _joined(schema: pa.Schema, tables: list[pa.Table]) -> pa.Table:
    return pa.concat_tables(tables) if tables else schema.empty_table()


def _only(batch: Batch, keep: Mask) -> Batch:
    """The batch without the rows to which nothing refers."""
    positions = pa.array(np.cumsum(keep) - 1, pa.int32())
    tables: Mapping[str, Any] = {
        name: (table := getattr(batch, name)).set_column(0, "row", positions.take(table["row"]))
        for name in ("values", "compositions", "problems")
    }
    return replace(batch, rows=batch.rows.filter(keep), **tables)
