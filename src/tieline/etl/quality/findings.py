"""Keeping the stored flags equal to what the rules find now. A flag is cleared, never deleted."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from tieline.chem.vocabulary import Severity
from tieline.etl.quality.scope import Scope
from tieline.schema.revision import Revision
from tieline.warehouse.snapshot import Snapshot


class Finding(NamedTuple):
    measurement_id: int
    rule: str
    severity: Severity
    message: str


def store_findings(
    revision: Revision,
    warehouse: Snapshot,
    scope: Scope,
    rules: Mapping[str, int],
    findings: Iterable[Finding],
    untouched: Iterable[int] = (),
) -> None:
    """`rules` has the version of each rule that ran. Its flags in `scope` that are not among `findings` are cleared.

    The measurements of `untouched` keep their flags.
    """
    # The flags that a reviewer saw stay as they were.
    query = f"SELECT measurement_id FROM measurements WHERE is_reviewed AND {scope.has_system}"
    reviewed = {id_ for (id_,) in warehouse.execute(query, scope=scope.table).fetchall()} | set(untouched)
    standing = warehouse.execute(
        f"""SELECT flag_id, measurement_id, rule, severity, message, rule_version FROM quality_flags
        WHERE list_contains(?, rule) AND {scope.has_system} ORDER BY flag_id""",
        [list(rules)],
        scope=scope.table,
    ).fetchall()
    stored = {(Finding(*finding), version): flag_id for flag_id, *finding, version in standing}
    wanted = dict.fromkeys(
        (finding, rules[finding.rule]) for finding in sorted(findings) if finding.measurement_id not in reviewed
    )
    revision.append_new(
        "flag_clearance",
        [
            {"flag_id": id_}
            for key, id_ in stored.items()
            if key not in wanted and key[0].measurement_id not in reviewed
        ],
    )
    new = [
        {**finding._asdict(), "rule_version": version}
        for finding, version in wanted
        if (finding, version) not in stored
    ]
    revision.append_new("flag", new)
