"""The part of the command line that runs schedules."""

COMMANDS = ()
