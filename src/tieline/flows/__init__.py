"""Prefect flows. They put steps in order and hold no logic of their own."""
