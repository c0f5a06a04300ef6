"""The part of the command line that looks after the store."""

from typing import TYPE_CHECKING

import click

from tieline.api.cli.options import database, location_options, working
from tieline.api.output import plain_text, write_frame

if TYPE_CHECKING:
    from tieline.schema.backups import Backup
    from tieline.schema.copying import Copied

_replace_option = click.option(
    "--replace", is_flag=True, help="Replace a store that has revisions of its own. It is backed up first."
)


@click.group("db")
@location_options
def group() -> None:
    """Set up PostgreSQL for a team; upgrade, back up, restore and move the store."""


@group.command(short_help="Create the store, and the roles of a team.")
@location_options
def init() -> None:
    """Create the store and, on PostgreSQL, four roles that are named after the database.

    \b
    analyst  reads the views, with psql, a BI tool or `tieline sql`
    reader   runs every command that only reads
    curator  reads, reviews and checks
    loader   reads, ingests, checks, trains and promotes

    Only the login that owns the store can upgrade, restore or move it, and add properties.
    """
    with working("Setting up") as db:
        roles = db.admin.init()
    click.echo(f"The store in {db.location.address()} is ready")
    if len(roles):
        write_frame(roles)
        click.echo(f"To add a person: createuser --pwprompt --role={roles['role'].iat[0]} NAME", err=True)


@group.command(short_help="Show the schema version and the latest revision.")
@location_options
def status() -> None:
    """Show where the store is, its schema version and its latest revision."""
    found = database().admin.status()
    click.echo(f"Store           {found.address}")
    click.echo(f"Schema version  {found.schema_version}" + " (the next command upgrades it)" * found.needs_upgrade)
    click.echo(f"Revision        {found.revision}")
    if found.moved_to:
        click.echo(f"Moved to        {plain_text(found.moved_to)}")


@group.command()
@location_options
def upgrade() -> None:
    """Back up an older store, and bring it up to this release. Any other command does so too."""
    with working("Upgrading") as db:
        db.admin.upgrade()
    click.echo(f"The store is up to date, at schema version {db.admin.status().schema_version}")


@group.command(short_help="Back up the store and its files.")
@click.argument("folder", required=False)
@click.option("--allow-missing", is_flag=True, help="Go on if an original or model file is missing or damaged.")
@location_options
def backup(folder: str | None, allow_missing: bool) -> None:
    """Back up the store, with its original and model files, to a new folder. Others may go on working.

    By default the folder is in `backups` in the data folder, which is no help if that disk fails.
    """
    with working("Backing up") as db:
        written = db.admin.backup(folder, allow_missing=allow_missing)
    _report_backup("Backed up", written)


@group.command()
@click.argument("folder")
@location_options
def verify(folder: str) -> None:
    """Check every table and file of a backup against its checksum."""
    with working("Verifying") as db:
        checked = db.admin.verify(folder)
    _report_backup("Verified", checked)


@group.command(short_help="Restore a backup into either database.")
@click.argument("folder")
@_replace_option
@location_options
def restore(folder: str, replace: bool) -> None:
    """Restore a backup, of either database, into the embedded store or the PostgreSQL one."""
    with working("Restoring") as db:
        copied = db.admin.restore(folder, replace=replace)
    _report_copy("Restored", copied)


@group.command(short_help="Move the store to PostgreSQL, or back.")
@click.argument("to", metavar="server|embedded")
@_replace_option
@location_options
def move(to: str, replace: bool) -> None:
    """Move the data folder's store to the server that TIELINE_DB names, or back, with its ids and revisions.

    The copy that stays behind is kept, but refuses commands and says where the store went.
    """
    with working("Moving") as db:
        copied = db.admin.move(to, replace=replace)
    _report_copy("Moved", copied)
    click.echo(f"From now on, {'keep TIELINE_DB set' if to == 'server' else 'leave TIELINE_DB unset'}", err=True)


def _report_backup(verb: str, backup: "Backup") -> None:
    click.echo(f"{verb} {backup}")
    for name in backup.missing_files:
        click.echo(f"Not in it, since the store had lost it: {plain_text(str(name))}", err=True)


def _report_copy(verb: str, copied: "Copied") -> None:
    click.echo(f"{verb} the store, at revision {copied.revision}, to {copied.destination}")
    if copied.replaced:
        click.echo(f"The store that was there is backed up in {copied.replaced}", err=True)


COMMANDS = (group,)
