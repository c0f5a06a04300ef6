"""Commands that write and read bundles."""

from pathlib import Path
from typing import Any

import click

from tieline.api.cli.options import as_of_option, location_options, working


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option("--include-restricted", is_flag=True, help="Also export sources that were loaded with --restricted.")
@as_of_option
@location_options
def export(folder: Path, **options: Any) -> None:
    """Write the store as a folder of Parquet files that opens without tieline."""
    from tieline.warehouse.export import describe_left_out

    with working("Exporting") as db:
        bundle = db.export(folder, **options)
    click.echo(f"Wrote revision {bundle.revision} to {bundle.folder}: {bundle.rows['measurements']:,} measurements")
    if bundle.left_out:
        click.echo(f"Left out as restricted: {describe_left_out(bundle.left_out)}", err=True)


COMMANDS = (export,)
