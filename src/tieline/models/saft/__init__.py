"""The saft model."""
