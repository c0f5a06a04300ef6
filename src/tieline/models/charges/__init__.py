"""Minimal distributed charge models."""
