"""Views of fitted curves and consistency tests."""

from tieline.schema.views.view import View

VIEWS: dict[str, View] = {}
