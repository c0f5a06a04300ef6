"""Flags and recommendations. A measurement's status is derived from flags and reviews, never stored."""

from typing import get_args

from tieline.chem.vocabulary import Origin, Severity
from tieline.schema.tables.building import check, integer, key, link, one_of, real, table, text

flag = table(
    "flag",
    "One rule's finding about one measurement",
    key("flag_id"),
    link("measurement_id", index=True),
    text("rule"),
    integer("rule_version"),
    text("severity"),
    text("message"),
    one_of("severity", get_args(Severity)),
    is_bulk=True,
)

flag_clearance = table(
    "flag_clearance",
    "One flag that a later check no longer raised",
    key("clearance_id"),
    link("flag_id", unique=True),
    is_bulk=True,
)

recommendation = table(
    "recommendation",
    "One recommended value of a constant",
    key("recommendation_id"),
    link("molecule_id", index=True),
    link("property_id"),
    real("value", nullable=True),
    real("uncertainty", nullable=True),
    text("origin", nullable=True),
    text("reason"),
    one_of("origin", get_args(Origin)[:2]),
    check("uncertainty", "uncertainty > 0"),
    is_bulk=True,
)

recommendation_input = table(
    "recommendation_input",
    "One measurement that a recommendation rests on",
    link("recommendation_id", primary_key=True),
    link("measurement_id", primary_key=True, index=True),
    is_bulk=True,
)

step_run = table(
    "step_run",
    "One run of a check or recommendation step. It has dealt with all revisions up to its own",
    key("step_run_id"),
    text("step"),
    text("step_version"),
)

check_model = table(
    "check_model",
    "One fit of a constant against structure, kept so that checking a small load needs no new one",
    key("check_model_id"),
    text("target"),
    text("sha256", nullable=True),
    integer("n_molecules"),
)
