"""The part of the Python API that reviews data, traces it, and compares revisions."""

from tieline.schema.location import Location


class Curation:
    """A base of `Database`. Each method imports only what it needs."""

    location: Location
