"""Gibbs-ensemble Monte Carlo with Cassandra, and force fields in the formats of simulation programs."""
