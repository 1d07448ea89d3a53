"""The command line. This module runs before any library is imported, and stays small."""

import gc
import io
import os
import re
import signal
import sys
from collections.abc import Sequence
from importlib.util import LazyLoader, find_spec, module_from_spec

from corpdb.errors import CorpdbError
from corpdb.output.text import printable

THREAD_VARIABLES = ("POLARS_MAX_THREADS", "NUMBA_NUM_THREADS", "OPENBLAS_NUM_THREADS")


def _limit_threads(args: Sequence[str]) -> None:
    """Libraries size their thread pools as they load, which is before options are parsed."""
    for option, following in zip(args, [*args[1:], ""], strict=False):
        given = re.fullmatch(r"--threads=([1-9][0-9]{0,5})(=.*)?", f"{option}={following}")
        if given:
            threads = min(int(given[1]), os.cpu_count() or 1)
            os.environ.update(dict.fromkeys(THREAD_VARIABLES, str(threads)))


def _defer_numpy_extras() -> None:
    """SciPy touches every submodule of NumPy. Loading these would be an eighth of a short run."""
    import numpy

    for name in ("f2py", "testing"):
        spec = None if name in vars(numpy) else find_spec(f"numpy.{name}")
        if spec and spec.loader:
            module = module_from_spec(spec)
            LazyLoader(spec.loader).exec_module(module)
            setattr(numpy, name, module)


def _fail(message: object, status: int) -> int:
    print(f"Error: {printable(str(message), keep=chr(10))}", file=sys.stderr)
    return status


def run(args: Sequence[str]) -> int:
    """Run one command line and return its exit status."""
    try:
        from corpdb.cli.app import build

        build(args).main(list(args), prog_name="corpdb", windows_expand_args=False)
    except SystemExit as end:
        return int(end.code or 0)
    except CorpdbError as error:
        return _fail(error, error.exit_status)
    except MemoryError:
        return _fail("There is not enough memory. Try a lower --memory or fewer --threads.", 1)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        return _fail(f"{place}{error.strerror or error}.", 1)
    return 0


def main() -> int:
    """The `corpdb` program."""
    received = []

    def stop(number: int, frame: object) -> None:
        received.append(number)
        raise KeyboardInterrupt

    for number in (signal.SIGINT, signal.SIGTERM):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, stop)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="replace")
    _limit_threads(sys.argv[1:])
    # Imports make many objects and no garbage, and collecting among them slows the start.
    gc.set_threshold(200_000)
    try:
        _defer_numpy_extras()
        status = run(sys.argv[1:])
    except BaseException:
        # DuckDB and others turn an interrupt into errors of their own.
        if not received:
            raise
    gc.freeze()
    return 128 + received[0] if received else status
