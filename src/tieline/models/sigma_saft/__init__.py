"""The sigma_saft model."""
