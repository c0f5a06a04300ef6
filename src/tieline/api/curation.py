"""The part of the Python API that reviews data, traces it, and compares revisions."""

from datetime import date
from numbers import Integral
from typing import TYPE_CHECKING, Any

from tieline.api.base import Base
from tieline.errors import TielineError
from tieline.warehouse.snapshot import snapshot

if TYPE_CHECKING:
    from tieline.api.review import Review
    from tieline.warehouse.differences import Differences
    from tieline.warehouse.lineage import Trace

_LISTED_IN = {"measurement": "provenance", "source": "sources", "recommendation": "best_values",
              "prediction": "predictions", "model": "model_versions", "molecule": "molecules"}  # fmt: skip


class Curation(Base):
    @property
    def review(self) -> "Review":
        """Decisions: `accept`, `reject`, `correct`, `clear`, `from_file`, `merge`, `unmerge` and `identify`."""
        from tieline.api.review import Review

        return Review(self.store)

    def why(
        self,
        subject: int | str | None = None,
        *,
        property: str | None = None,
        source: str | None = None,
        recommendation: int | None = None,
        prediction: int | None = None,
        model: str | None = None,
        as_of: int | str | date | None = None,
    ) -> "Trace":
        """Where a number came from, and what used it, as a named tuple of DataFrames.

        Give one of: a measurement id, a molecule (perhaps with `property`), a source, the id of a recommendation
        or of a prediction, or a model such as "gcgp:3".
        """
        from tieline.warehouse.lineage import STARTS, trace
        from tieline.warehouse.lookup import structure_as_given

        given = {
            "measurement" if isinstance(subject, Integral) else "molecule": subject,
            "source": source,
            "recommendation": recommendation,
            "prediction": prediction,
            "model": model,
        }
        given = {kind: value for kind, value in given.items() if value is not None}
        if len(given) != 1 or (property and "molecule" not in given):
            raise TielineError(
                "give one of: a measurement id, a molecule (perhaps with --property), --source, --recommendation, "
                "--prediction or --model"
            )
        [(kind, value)] = given.items()
        asked: dict[str, Any] = {"name": str(value)}
        if kind == "molecule":
            self._require_properties([property] if property else [])
            asked = {"inchikey": structure_as_given(self.store, str(value)).inchikey, "property": property}
        elif isinstance(value, Integral) and abs(int(value)) < 2**63:
            asked["id"] = int(value)
        with snapshot(self.location, as_of) as warehouse:
            found = trace(warehouse, STARTS[kind], **asked)
        if all(frame.empty for frame in found):
            what = f"{property} of " * bool(property) + f"the {kind} {value!r}"
            raise TielineError(f"the store has nothing on {what}: see the `{_LISTED_IN[kind]}` view")
        return found

    def diff(self, first: int | str | date, second: int | str | date | None = None) -> "Differences":
        """The `revisions` between two revision numbers or UTC dates (by default, up to now), and their `changes`."""
        from tieline.warehouse.differences import differences

        return differences(self.location, first, second)

    def dictionary(self) -> str:
        """Every view and column with its meaning, as Markdown. It needs no store."""
        from tieline.warehouse.dictionary import document

        return document(self.store)
