"""Work that runs behind its caller, in order, so that DuckDB writes while Python counts."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor


class Backlog:
    """Jobs for one thread. A job's error is raised by a later `add` or `finish`."""

    def __init__(self, most: int) -> None:
        self.most = most
        """How many bytes the waiting jobs may hold."""
        self._thread = ThreadPoolExecutor(1)
        self._jobs: deque[tuple[Future[None], int]] = deque()

    def add(self, job: Callable[[], None], size: int) -> None:
        """Queue a job that holds `size` bytes, and wait if that makes too many."""
        self._jobs.append((self._thread.submit(job), size))
        while self._jobs and (
            self._jobs[0][0].done() or sum(held for _, held in self._jobs) > self.most
        ):
            self._jobs.popleft()[0].result()

    def finish(self) -> None:
        """Wait for every job."""
        while self._jobs:
            self._jobs.popleft()[0].result()

    def abandon(self) -> None:
        """Drop the jobs that have not begun, and wait for one that has."""
        self._thread.shutdown(cancel_futures=True)
        self._jobs.clear()
