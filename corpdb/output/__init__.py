"""Results as tables, files, plots and reports."""
