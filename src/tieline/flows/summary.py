"""What a run of a job did, and the state in which it left the store, as Markdown."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from tieline.errors import TielineError
from tieline.etl.loading.loader import Outcome
from tieline.models.training import Trained
from tieline.schema.store import Store
from tieline.warehouse.export import Bundle
from tieline.warehouse.snapshot import snapshot

_MOST_ROWS = 100
_SCORES = ", ".join(f"max(value) FILTER (metric = '{name}') AS {name}" for name in ("mae", "mape", "coverage_95"))
_STORE_TABLES = {
    "Measurements": "SELECT status, count(*) AS measurements FROM measurements GROUP BY ALL ORDER BY ALL",
    "Quality flags": "SELECT rule, severity, count(*) AS flags FROM quality_flags GROUP BY ALL ORDER BY ALL",
    "Held-out scores of the current models": f"""
        SELECT model, version, property, {_SCORES}
        FROM model_versions LEFT JOIN (FROM model_metrics WHERE split = 'test') USING (model, version, property)
        WHERE is_current GROUP BY ALL ORDER BY model, version DESC, property""",
}


@dataclass
class JobRun:
    job: str
    is_skipped: bool = False
    """The job's previous run was still at work."""
    files: list[Outcome] = field(default_factory=list)
    waiting: list[str] = field(default_factory=list)
    """Files that were still being written."""
    bad_files: dict[str, str] = field(default_factory=dict)
    """Every file in the inboxes that cannot be loaded, with the cause. Each fails only the run that finds it."""
    versions: list[Trained] = field(default_factory=list)
    """The new ones."""
    exports: list[Bundle] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    markdown: str = ""

    def __str__(self) -> str:
        if self.is_skipped:
            return "skipped, since the previous run is still at work"
        counts = Counter(f"{outcome.status} file" for outcome in self.files)
        counts.update({"unfinished file": len(self.waiting), "new model version": len(self.versions)})
        done = [f"{count} {what}{'s' * (count > 1)}" for what, count in counts.items() if count]
        return ", ".join(done) or "no new file or model version"


class JobError(TielineError):
    """Part of a job failed. `run` tells what the rest did."""

    def __init__(self, run: JobRun) -> None:
        super().__init__("\n".join(run.failures[:_MOST_ROWS]))
        self.run = run


def describe_run(run: JobRun) -> str:
    loaded = [outcome for outcome in run.files if outcome.status == "loaded"]
    columns = ("file", "load_id", "rows_loaded", "rows_duplicate", "rows_rejected")
    reasons: Counter[str] = Counter()
    for outcome in loaded:
        reasons.update(dict(outcome.rejection_reasons))
    return "".join(
        [
            f"# {_text(run.job)}\n\n{_text(str(run))}\n",
            _table("Failures", ["cause"], [[cause] for cause in run.failures]),
            _table("Loaded", columns, [[getattr(outcome, name) for name in columns] for outcome in loaded]),
            _table("Rejected rows and cells", ["reason", "count"], reasons.most_common()),
            _table("Files that cannot be loaded", ["file", "cause"], list(run.bad_files.items())),
            _table("Still being written", ["file"], [[name] for name in run.waiting]),
            _table(
                "New model versions",
                ["model", "version", "property", "promoted"],
                [[v.model, v.version, v.property, "yes" if v.is_current else "no: it is worse"] for v in run.versions],
            ),
            _table("Exports", ["folder", "revision"], [[bundle.folder, bundle.revision] for bundle in run.exports]),
        ]
    )


def describe_store(store: Store) -> str:
    with snapshot(store.location) as warehouse:
        results = {title: warehouse.execute(query) for title, query in _STORE_TABLES.items()}
        return "".join(_table(title, result.columns, result.fetchall()) for title, result in results.items())


def _table(title: str, columns: Sequence[str], rows: Sequence[Iterable[Any]]) -> str:
    if not rows:
        return ""
    lines = [columns, ["---"] * len(columns), *(map(_text, row) for row in rows[:_MOST_ROWS])]
    rest = f"\nand {len(rows) - _MOST_ROWS:,} more\n" if len(rows) > _MOST_ROWS else ""
    return f"\n## {title}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines) + rest


def _text(cell: Any) -> str:
    """A file's name or content never becomes markup."""
    text = "" if cell is None else f"{cell:.4g}" if isinstance(cell, float) else str(cell)[:1000]
    printable = "".join(char if char.isprintable() else " " for char in text)
    return re.sub(r"[\\`*\[\]<>|&~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", printable)
