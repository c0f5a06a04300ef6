"""The options of `tieline train force-field`."""

from tieline.models.options import Option

OPTIONS: tuple[Option, ...] = ()
