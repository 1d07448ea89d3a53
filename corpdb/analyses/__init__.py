"""One typed function per command: counts and statistics in, a Result out."""
