"""Commands for solvents for reactions."""

import click

COMMANDS: tuple[click.Command, ...] = ()
