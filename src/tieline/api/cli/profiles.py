"""The part of the command line that computes sigma profiles."""

COMMANDS = ()
