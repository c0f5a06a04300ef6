"""Commands that read the store."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tieline.api.cli.options import as_of_option, database, location, location_options, output_options
from tieline.api.output import plain_text, write_frame, write_result

if TYPE_CHECKING:
    from tieline.warehouse.profile import Profile

# A longer run of one property from one source is summarized.
_LISTED_VALUES = 6
_EXTENT = {"count": ("value", "size"), "from_k": ("temperature_k", "min"), "to_k": ("temperature_k", "max")}


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("query")
@as_of_option
@output_options
@location_options
def sql(query: str, as_of: str | None, format: str | None, output: Path | None) -> None:
    """Run one read-only query in DuckDB's SQL. Try "show tables" and "describe measurements".

    With - as the query, it is read from standard input.
    """
    from tieline.warehouse.read_only import read_only

    query = sys.stdin.read() if query == "-" else query
    with read_only(location(), query, as_of) as connection:
        write_result(connection, query, format, output)


@click.command()
@click.argument("molecule")
@location_options
def show(molecule: str) -> None:
    """Show all that is known of a molecule, by name, CAS or refrigerant number, SMILES, InChI or InChIKey."""
    profile = database().show(molecule)
    _print_identity(profile)
    values = profile.measurements
    is_long = values.groupby(["property", "source"])["value"].transform("size") > _LISTED_VALUES
    runs = values[is_long].groupby(["property", "origin", "source"], as_index=False)
    is_curve = profile.predictions["temperature_k"].notna()
    curves = profile.predictions[is_curve].groupby(["property", "model", "version"], as_index=False)
    print_sections(
        {
            "Best values": profile.best_values[["property", "value", "uncertainty", "unit", "origin", "reason"]],
            "Measurements": values[~is_long][
                ["measurement_id", "property", "phase", "temperature_k", "pressure_pa", "qualifier", "value",
                 "uncertainty", "unit", "origin", "status", "source", "method"]
            ],
            "Tables": runs.agg(**_EXTENT),
            "Predictions": profile.predictions[~is_curve][
                ["property", "value", "lower_95", "upper_95", "unit", "in_domain", "model", "version"]
            ],
            "Predicted curves": curves.agg(**_EXTENT),
            "Flags": profile.flags[["measurement_id", "rule", "severity", "message"]],
            "Curves": profile.curves,
            "Mixtures": profile.mixtures,
            "Stereoisomers and isotopologues": profile.isomers[["name", "smiles"]],
        }
    )  # fmt: skip


def _print_identity(profile: "Profile") -> None:
    molecule = profile.molecule.fillna("").iloc[0]
    claims = profile.identifiers[~profile.identifiers["is_disputed"] & (profile.identifiers["kind"] != "cas")]
    others = {text.lower(): text for text in claims["identifier"] if text.lower() != molecule["name"].lower()}
    click.echo(plain_text(molecule["name"] or molecule["smiles"]))
    for label, text in {
        "InChIKey": molecule["inchikey"],
        "SMILES": molecule["smiles"],
        "Formula": f"{molecule['formula']}, {molecule['molar_mass_g_mol']:.3f} g/mol",
        "CAS": molecule["cas"],
        "Also": "; ".join(others.values()),
    }.items():
        if text:
            click.echo(plain_text(f"  {label:<9} {text}"))


def print_sections(sections: dict[str, Any], most_rows: int | None = None, hint: str = "") -> None:
    """`hint` says where to find the rows past `most_rows`."""
    for title, frame in sections.items():
        if len(frame):
            click.echo(f"\n{title}")
            write_frame(frame[:most_rows].dropna(axis="columns", how="all"))
            if most_rows and len(frame) > most_rows:
                click.echo(f"and {len(frame) - most_rows:,} more: {hint}")


COMMANDS = (sql, show)
