"""Commands for calibrated force fields."""

import click

GROUP = click.Group("force-field", help="Compare typing schemes, propose and run simulations, report and export.")

COMMANDS: tuple[click.Command, ...] = (GROUP,)
