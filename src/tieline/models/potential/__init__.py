"""Neural potentials of the PhysNet type."""
