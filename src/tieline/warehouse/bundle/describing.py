"""What a bundle says of itself: datapackage.json, with citations, licences and model cards, and a README."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tieline.warehouse.bundle import DESCRIPTOR, FILES_FOLDER, README, TABLES_FOLDER
from tieline.warehouse.bundle.writing import Resource
from tieline.warehouse.dictionary import escaped, markdown_table
from tieline.warehouse.snapshot import Snapshot

_CARDS = f"""
    WITH used AS (
        SELECT model_version_id, source, origin, split, count(*) AS "rows" FROM training_row
        JOIN measurement USING (measurement_id) JOIN data_column USING (data_column_id) JOIN load USING (load_id)
        JOIN source USING (source_id) GROUP BY ALL),
    data AS (
        SELECT model_version_id, list({{source: source, origin: origin, split: split, "rows": "rows"}}
            ORDER BY split DESC, source, origin) AS data
        FROM used GROUP BY 1),
    scores AS (
        SELECT model, version, property,
            list({{split: split, metric: metric, value: if(isfinite(value), value, NULL)}}
                ORDER BY split, metric) AS metrics
        FROM model_metrics GROUP BY ALL),
    files AS (
        SELECT model_version_id,
            list({{name: file_name, path: '{FILES_FOLDER}/' || sha256}} ORDER BY file_name) AS files
        FROM model_file GROUP BY 1)
    SELECT model, version, property, unit, v.scope, is_current, is_stale,
        strftime(created_at, '%Y-%m-%dT%H:%M:%SZ') AS trained_at, v.seed, v.settings, v.code_version,
        coalesce(data, []) AS data, coalesce(metrics, []) AS metrics, coalesce(files, []) AS files
    FROM model_versions v JOIN model_version USING (model, version) JOIN properties USING (property)
    LEFT JOIN data USING (model_version_id) LEFT JOIN scores USING (model, version, property)
    LEFT JOIN files USING (model_version_id) ORDER BY model, version, property"""

_OPENING = """# Property data exported from tieline

Revision {revision} of the store. Each Parquet file is one table; values are in SI units. To open one:

    pandas.read_parquet("{first}.parquet")
    polars.read_parquet("{first}.parquet")
    duckdb.sql("SELECT * FROM '{first}.parquet'")

`{descriptor}` has each file's SHA-256, each column's meaning and unit, and a card for each model version."""
_WHOLE = f"""Start with `molecule_properties`. `tieline import FOLDER` merges the bundle into a store. It reads
`{FILES_FOLDER}`, and the store's own tables in `{TABLES_FOLDER}`, which hold retired values too."""
_CSV = "In the CSV files, text that a spreadsheet would run as a formula has a leading apostrophe."
_MODELS = """## Models

The current versions. Scores are on molecules that the version never saw, and the error is in the unit of the property.
Do not rely on a prediction whose `in_domain` is false."""


def describe_counts(counts: Mapping[str, int]) -> str:
    """Such as "1 source, 20 measurements"."""
    return ", ".join(f"{n:,} " + (re.sub(r"s\b", "", kind, count=1) if n == 1 else kind) for kind, n in counts.items())


def write_description(
    warehouse: Snapshot, folder: Path, tables: Sequence[Resource], others: Sequence[Resource], facts: Mapping[str, Any]
) -> None:
    """`tables` are those for people. `facts` become the descriptor's "tieline" entry."""
    sources = warehouse.arrow("SELECT source AS title, citation, licence FROM sources ORDER BY 1").to_pylist()
    cards = warehouse.arrow(_CARDS).to_pylist()
    paths = {resource["path"] for resource in others}
    for card in cards:
        card["files"] = [file for file in card["files"] if file["path"] in paths]
    licences = [_licence(text) for text in sorted({source["licence"] for source in sources} - {None})]
    descriptor = {
        "profile": "data-package",
        "name": "tieline-export",
        "title": "Property data exported from tieline",
        "description": "Each source has its own licence. Where it is null, the terms are not known.",
        "tieline": facts,
        **({"licenses": licences} if licences else {}),
        **({"sources": sources} if sources else {}),
        "models": cards,
        "resources": [*tables, *others],
    }
    (folder / DESCRIPTOR).write_text(json.dumps(descriptor, indent=1, ensure_ascii=False), "utf-8")
    (folder / README).write_text(
        _readme(facts, sources, cards, tables, any(p.endswith(".csv") for p in paths)), "utf-8"
    )


def _licence(text: str) -> dict[str, str]:
    if re.fullmatch(r"https?://\S+", text):
        return {"path": text}
    return {"name": text} if re.fullmatch(r"[\w.-]+", text, re.ASCII) else {"name": "other", "title": text}


def _readme(
    facts: Mapping[str, Any], sources: list[Any], cards: list[Any], tables: Sequence[Resource], has_csv: bool
) -> str:
    first = "best_values" if facts["is_whole"] else tables[0]["name"]
    parts = [_OPENING.format(revision=facts["revision"], first=first, descriptor=DESCRIPTOR)]
    parts += [_WHOLE] * facts["is_whole"] + [_CSV] * has_csv
    if left_out := facts["left_out_as_restricted"]:
        parts.append(f"Left out as restricted: {describe_counts(left_out)}.")
    if facts["is_restricted"]:
        parts.append("**This bundle holds restricted sources. Do not pass it on.**")
    rows = [(escaped(s["title"]), escaped(s["citation"]), escaped(s["licence"] or "not known")) for s in sources]
    parts += ["## Sources", "Please cite those that you use.", markdown_table(("Source", "Citation", "Licence"), rows)]
    if current := [_summary(card) for card in cards if card["is_current"]]:
        headings = ("Version", "Property", "Unit", "Mean absolute error", "Within the 95% interval", "Files")
        parts += [_MODELS, markdown_table(headings, current)]
    for table in tables:
        columns = [(escaped(f["name"]), f["type"], _unit(f), f.get("description")) for f in table["schema"]["fields"]]
        parts += [f"## {table['name']}", f"{table['description']}. Rows: {table['rows']:,}."]
        parts += ["\n".join(f"    {line}" for line in table["query"].splitlines())] if "query" in table else []
        parts.append(markdown_table(("Column", "Type", "Unit", "Meaning"), columns))
    return "\n\n".join(parts) + "\n"


def _unit(field: Mapping[str, str]) -> str | None:
    return f"in `{field['unit_column']}`" if "unit_column" in field else field.get("unit")


def _summary(card: Mapping[str, Any]) -> tuple[str | None, ...]:
    scores = {score["metric"]: score["value"] for score in card["metrics"] if score["split"] == "test"}
    error, coverage = scores.get("mae"), scores.get("coverage_95")
    return (
        escaped(f"{card['model']}:{card['version']} {card['scope'] or ''}".strip()),
        card["property"],
        card["unit"],
        None if error is None else f"{error:.3g}",
        None if coverage is None else f"{coverage:.0%}",
        "included" if card["files"] else "left out",
    )
