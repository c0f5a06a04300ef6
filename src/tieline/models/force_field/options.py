"""The options of `tieline train force-field`."""

from tieline.models.options import Option

NAME = "force-field"
MOST_STARTS = 1000
COMPARISON_STARTS = 2

SCHEME = Option("scheme", "AT-6b", "AT-4, AT-6a, AT-6b, AT-8, a scheme's TOML file, or a scheme trained before.")
OBJECTIVE = Option(
    "objective", "log", "log: on logarithms of vapour pressure and density. paper: Carlozo et al.", ("log", "paper")
)
OPTIONS = (
    SCHEME,
    OBJECTIVE,
    Option("starts", 25, "Of the search, from a Latin hypercube."),
    Option("top", 0, "Calibrate only this many of the most estimable parameters. 0 for all."),
)
