"""Views of simulated observables beside experiment."""

from tieline.schema.views.view import View

VIEWS: dict[str, View] = {}
