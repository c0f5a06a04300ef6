"""The model's own options."""

from tieline.models.options import Option

OPTIONS: tuple[Option, ...] = (
    Option("min_temperature", 0.0, "Fit no colder point, in K. 0 is half a fluid's critical temperature."),
    Option("max_temperature", 0.0, "Fit no hotter point, in K. 0 is 94% of a fluid's critical temperature."),
    Option("binary", "auto", "A pair's parameters to fit: xi, or also eta where xi is not enough.", ("auto", "xi")),
)
