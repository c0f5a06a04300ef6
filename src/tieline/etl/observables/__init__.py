"""Computing observables from files and from runs, and loading them."""
