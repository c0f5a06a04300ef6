"""Commands for electrostatic potentials and charge models."""

import click

COMMANDS: tuple[click.Command, ...] = ()
