"""Tables of fitted curves and consistency tests."""
