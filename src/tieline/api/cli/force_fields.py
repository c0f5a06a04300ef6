"""Commands for calibrated force fields."""

import click

COMMANDS: tuple[click.Command, ...] = ()
