"""Views of force fields and their simulations."""

from tieline.schema.views.view import View

VIEWS: dict[str, View] = {}
