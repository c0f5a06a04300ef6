"""From force fields to Gibbs-ensemble runs, and from those to the store."""
