"""The options of `tieline train solvent-effects`."""

from tieline.models.options import Option

OPTIONS: tuple[Option, ...] = ()
