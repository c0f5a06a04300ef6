"""Commands that record what people decide."""

from pathlib import Path
from typing import Any

import click

from tieline.api.cli.options import FILE, Command, location_options, working
from tieline.api.cli.querying import print_sections

_SHOWN_ROWS = 30
_BY = click.option("--by", metavar="NAME", help="Who decides. [default: your login name]")
_REASON_FOR_FILE = click.option("--reason", metavar="TEXT", help="Why. A file's reason column comes first.")


def _signed(command: Command) -> Command:
    reason = click.option("--reason", metavar="TEXT", required=True, help="Why, for whoever asks later.")
    return reason(_BY(location_options(command)))


@click.group(invoke_without_command=True, no_args_is_help=True)
@click.option("--file", type=FILE, help="A CSV file or workbook of decisions. All are stored, or none.")
@_REASON_FOR_FILE
@_BY
@location_options
def review(file: Path | None, **signed: Any) -> None:
    """Accept, reject or correct values and sources; merge molecules; give an identifier its structure.

    For --file, add the columns decision (accept, reject, correct or clear), reason and, with its unit,
    corrected_value to the output of `tieline flags --format csv`. The `reviews` view lists past decisions.
    """
    if subcommand := click.get_current_context().invoked_subcommand:
        if file or any(signed.values()):
            raise click.UsageError(f"put --file, --reason and --by after {subcommand!r}")
        return
    if file is None:
        raise click.UsageError("give a command, or --file")
    with working("Reviewing") as db:
        made = db.review.from_file(file, **signed)
    _print_decisions(db, made)


def _decision_command(verb: str, help: str) -> None:
    @review.command(verb, help=help)
    @click.argument("ids", nargs=-1, type=int)
    @click.option("--source", metavar="NAME", help="A whole source, in place of measurement ids.")
    @_signed
    def command(**options: Any) -> None:
        with working("Reviewing") as db:
            made = getattr(db.review, verb)(**options)
        _print_decisions(db, made)


_decision_command("accept", "Overrule the checks for these values, or for what a source has given so far.")
_decision_command("reject", "Leave out these values, or all that a source has given or will give.")
_decision_command("clear", "Withdraw a decision, so that the checks decide again.")


@review.command()
@click.argument("id", type=int)
@click.option("--value", required=True, help='With its unit: "42.773 kJ/mol", "78.24(9) °C".')
@_signed
def correct(**options: Any) -> None:
    """Reject a value, and store the right one beside it."""
    with working("Reviewing") as db:
        made = db.review.correct(**options)
    _print_decisions(db, made)


def _print_decisions(db: Any, made: Any) -> None:
    if made.empty:
        click.echo("Nothing changed: that was decided already.")
        return
    click.echo(f"Stored as revision {made['revision'].iat[0]}.")
    shown = ["measurement_id", "source", "property", "value", "unit", "decision", "correction_id", "reviewer"]
    print_sections({"Decisions": made[shown]}, _SHOWN_ROWS, "the `reviews` view has them all")
    stale = db.sql("SELECT result, count(*) FROM stale_results GROUP BY 1 ORDER BY 1").itertuples(index=False)
    if counts := ", ".join(f"{count} {result.replace('_', ' ')}{'s' * (count > 1)}" for result, count in stale):
        click.echo(f"\nStale now: {counts}. The `stale_results` view lists them.", err=True)
        click.echo("`tieline build` redoes stale models, curves and its own export.", err=True)


@review.command()
@click.argument("molecule")
@click.argument("kept")
@_signed
def merge(**options: Any) -> None:
    """Show the data of MOLECULE under KEPT from now on."""
    with working("Merging") as db:
        gone, kept = db.review.merge(**options)
    click.echo(f"{gone.smiles} is merged into {kept.smiles} ({kept.inchikey}).")
    if gone.formula != kept.formula:
        click.echo(f"Their formulas differ: {gone.formula} and {kept.formula}. `review unmerge` undoes it.", err=True)


@review.command()
@click.argument("molecule")
@_signed
def unmerge(**options: Any) -> None:
    """Undo a merge: MOLECULE gets its data back."""
    with working("Unmerging") as db:
        structure = db.review.unmerge(**options)
    click.echo(f"{structure.smiles} is a molecule of its own again.")


@review.command()
@click.argument("identifier", required=False)
@click.argument("smiles", required=False)
@click.option("--file", type=FILE, help="A sheet with the columns identifier (or cas, or name), smiles and reason.")
@_REASON_FOR_FILE
@_BY
@location_options
def identify(identifier: str | None, smiles: str | None, file: Path | None, **signed: Any) -> None:
    """Give a name or CAS number its structure, and load the rows that it held up."""
    if not ((file and not identifier) or (identifier and smiles and not file)):
        raise click.UsageError("give either a name or CAS number and its SMILES, or --file")
    with working("Identifying") as db:
        if file:
            done = db.review.identify_from_file(file, **signed)
        else:
            done = db.review.identify(str(identifier), str(smiles), **signed)
    click.echo("Stored." + " No file had to be read again." * done.loads.empty)
    sections = {"Read again": done.loads, "Still rejected": done.still_rejected}
    print_sections(sections, _SHOWN_ROWS, "see the `loads` and `rejected_rows` views")


COMMANDS = (review,)
