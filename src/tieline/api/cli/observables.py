"""Commands for structure, spectra and hydration from simulations."""

import click

COMMANDS: tuple[click.Command, ...] = ()
