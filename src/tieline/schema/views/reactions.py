"""Views of reactions."""

from tieline.schema.views.view import View

VIEWS: dict[str, View] = {}
