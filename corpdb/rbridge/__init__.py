"""The worker behind the R package, and the rpy2 bindings."""
