"""The part of the command line that looks after the store."""

COMMANDS = ()
