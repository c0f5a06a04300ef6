from tieline.etl.readers.base import Reader

READER = Reader("table", 1, lambda file: False, lambda file, options: iter(()))
