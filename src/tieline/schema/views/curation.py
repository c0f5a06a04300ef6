"""Views of reviews, corrections of identity, and lineage."""

from tieline.schema.views.view import View

VIEWS: dict[str, View] = {}
