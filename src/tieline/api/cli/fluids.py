"""The part of the command line that computes states of fluids and blends."""

COMMANDS = ()
