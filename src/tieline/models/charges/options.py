"""The options of `tieline train charges`."""

from tieline.models.options import Option

OPTIONS: tuple[Option, ...] = ()
