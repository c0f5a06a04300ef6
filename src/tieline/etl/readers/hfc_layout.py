"""The tables of a force-field study of hydrofluorocarbons."""

from tieline.etl.readers.base import Reader

READER = Reader("hfc_layout", 1, lambda file: False, lambda file, options: iter(()))
