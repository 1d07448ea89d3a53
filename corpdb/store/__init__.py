"""The DuckDB file: connections, transactions, and what is kept in memory of it."""
