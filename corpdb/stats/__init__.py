"""Statistics on arrays, with no I/O."""
