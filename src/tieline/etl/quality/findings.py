"""Keeping the stored flags equal to what the rules find now. A flag is cleared, never deleted."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from tieline.chem.vocabulary import Severity
from tieline.etl.quality.constants import Scope, in_scope, scope_table
from tieline.schema.revision import Revision
from tieline.warehouse.snapshot import Snapshot


class Finding(NamedTuple):
    measurement_id: int
    severity: Severity
    message: str


@dataclass(frozen=True)
class Rule:
    name: str
    version: int
    find: Callable[[pd.DataFrame], Iterable[Finding]]
    """From measured constants that no single-value rule has flagged."""
    needs_whole_store: bool = False


def store_findings(
    revision: Revision, warehouse: Snapshot, scope: Scope, rule: Rule, findings: Iterable[Finding]
) -> None:
    standing = warehouse.execute(
        f"""SELECT flag_id, measurement_id, severity, message, rule_version FROM quality_flags
        WHERE rule = ? AND {in_scope(scope)} ORDER BY flag_id""",
        [rule.name],
        scope=scope_table(scope),
    ).fetchall()
    stored = {(Finding(*finding), version): flag_id for flag_id, *finding, version in standing}
    wanted = dict.fromkeys((finding, rule.version) for finding in sorted(findings))
    revision.append_new("flag_clearance", [{"flag_id": id_} for key, id_ in stored.items() if key not in wanted])
    revision.append_new(
        "flag",
        [
            {**finding._asdict(), "rule": rule.name, "rule_version": version}
            for finding, version in wanted
            if (finding, version) not in stored
        ],
    )
