"""Parquet snapshots of the store, DuckDB queries on them, and exports."""
