"""Decisions about values, sources and molecules."""

import operator
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd

from tieline.errors import TielineError
from tieline.etl.curation import identifying, merging, sheets
from tieline.etl.curation.decisions import Decision, Verb, decide
from tieline.etl.curation.signature import signature
from tieline.etl.quality.check import check_load
from tieline.schema.store import Store
from tieline.warehouse.snapshot import snapshot

if TYPE_CHECKING:
    from tieline.chem.structure import Structure

Ids = int | Iterable[int] | None


class Reloaded(NamedTuple):
    loads: pd.DataFrame
    """Each file that was read again, with the values that it gained and lost."""
    still_rejected: pd.DataFrame
    """The rows of `rejected_rows` that still mention one of the identifiers."""


class Review:
    """Each call stores all of its decisions or none, and then brings `best_values` up to date.

    `by` is the login name unless given. Decisions on values and sources return their new rows of the `reviews` view.
    """

    def __init__(self, store: Store) -> None:
        self._store = store

    def accept(self, ids: Ids = None, *, source: str | None = None, reason: str, by: str | None = None) -> pd.DataFrame:
        """Overrule the checks, for these measurements or for what a source has given so far."""
        return self._each("accept", ids, source, reason, by)

    def reject(self, ids: Ids = None, *, source: str | None = None, reason: str, by: str | None = None) -> pd.DataFrame:
        """Leave these measurements, or all that a source has given or will give, out of everything derived."""
        return self._each("reject", ids, source, reason, by)

    def clear(self, ids: Ids = None, *, source: str | None = None, reason: str, by: str | None = None) -> pd.DataFrame:
        """Withdraw an earlier decision, so that the checks decide again."""
        return self._each("clear", ids, source, reason, by)

    def correct(self, id: int, value: str, *, reason: str, by: str | None = None) -> pd.DataFrame:
        """Reject a measurement and store `value`, such as "42.773 kJ/mol", in its place."""
        return self._decide([Decision("correct", _id(id), signature(reason, by), str(value))])

    def from_file(
        self, path: str | os.PathLike[str], *, reason: str | None = None, by: str | None = None
    ) -> pd.DataFrame:
        """A sheet with measurement_id or source, decision, reason, and perhaps corrected_value and by."""
        return self._decide(sheets.read_decisions(Path(path), reason, by))

    def merge(self, molecule: str, kept: str, *, reason: str, by: str | None = None) -> tuple["Structure", "Structure"]:
        """Show the data of `molecule` under `kept` from now on. Returns both structures."""
        structures = merging.merge(self._store, molecule, kept, signature(reason, by))
        check_load(self._store)
        return structures

    def unmerge(self, molecule: str, *, reason: str, by: str | None = None) -> "Structure":
        structure = merging.unmerge(self._store, molecule, signature(reason, by))
        check_load(self._store)
        return structure

    def identify(self, identifier: str, smiles: str, *, reason: str, by: str | None = None) -> Reloaded:
        """Give a name or CAS number its structure, and read again the files whose rows it held up or misfiled."""
        return self._identify([identifying.Identification(identifier, smiles, signature(reason, by))])

    def identify_from_file(
        self, path: str | os.PathLike[str], *, reason: str | None = None, by: str | None = None
    ) -> Reloaded:
        """A sheet with identifier (or cas, or name), smiles and reason."""
        return self._identify(sheets.read_identifications(Path(path), reason, by))

    def _each(self, verb: Verb, ids: Ids, source: str | None, reason: str, by: str | None) -> pd.DataFrame:
        several = [] if ids is None else ids if isinstance(ids, Iterable) and not isinstance(ids, str) else [ids]
        subjects: list[int | str] = [_id(id_) for id_ in several]
        if bool(subjects) == (source is not None):
            raise TielineError("give either measurement ids or a source")
        return self._decide([Decision(verb, subject, signature(reason, by)) for subject in subjects or [str(source)]])

    def _decide(self, decisions: Sequence[Decision]) -> pd.DataFrame:
        revision = decide(self._store, decisions)
        check_load(self._store)
        with snapshot(self._store.location) as warehouse:
            return warehouse.frame("FROM reviews WHERE revision = ? ORDER BY measurement_id", [revision or 0])

    def _identify(self, identifications: Sequence[identifying.Identification]) -> Reloaded:
        outcomes, still_rejected = identifying.identify(self._store, identifications)
        check_load(self._store)
        if failed := [f"{outcome.file}: {outcome.message}" for outcome in outcomes if outcome.status == "failed"]:
            raise TielineError(
                "\n".join(["the structures are stored, but not every file could be read again", *failed])
            )
        with snapshot(self._store.location) as warehouse:
            loads = warehouse.frame(
                """SELECT load_id, file_name, source, rows_loaded, rows_rejected,
                    (SELECT count(*) FROM measurements m WHERE m.load_id = l.load_id) AS values_added,
                    (SELECT count(*) FROM retirement r WHERE r.load_id = l.load_id) AS values_retired
                FROM loads l WHERE list_contains(?::BIGINT[], load_id) ORDER BY load_id""",
                [[outcome.load_id for outcome in outcomes]],
            )
        return Reloaded(loads, still_rejected)


def _id(value: object) -> int:
    try:
        return operator.index(value)  # type: ignore[arg-type]
    except TypeError:
        raise TielineError(f"{value!r} is not a measurement id, which is a whole number") from None
