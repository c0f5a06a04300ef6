"""Commands for molecular simulations of phase equilibria."""

import click

COMMANDS: tuple[click.Command, ...] = ()
