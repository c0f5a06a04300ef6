"""Commands for neural potentials."""

import click

COMMANDS: tuple[click.Command, ...] = ()
