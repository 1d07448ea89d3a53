"""Ctrl-C while DuckDB is at work."""

import signal
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import duckdb


@contextmanager
def interruptible(connection: duckdb.DuckDBPyConnection) -> Iterator[None]:
    """Cancel the running query on a signal, for Python's handler cannot run until it ends."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    listening, waking = socket.socketpair()
    waking.setblocking(False)

    def watch() -> None:
        with listening:
            while received := listening.recv(1):
                if received[0] in (signal.SIGINT, signal.SIGTERM):
                    with suppress(duckdb.Error):
                        connection.interrupt()

    threading.Thread(target=watch, daemon=True).start()
    with waking:
        before = signal.set_wakeup_fd(waking.fileno())
        try:
            yield
        finally:
            signal.set_wakeup_fd(before)
