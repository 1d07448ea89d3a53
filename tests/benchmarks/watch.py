"""`watch.py FILE COMMAND...` runs a command and writes its time and peak memory to FILE.

A process inherits its parent's peak memory, so the parent has to be as small as this one.
"""

import json
import os
import sys
import time

if __name__ == "__main__":
    file, *command = sys.argv[1:]
    start = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawnp(command[0], command, os.environ), 0)
    figures = {
        "seconds": time.perf_counter() - start,
        "cpu": usage.ru_utime + usage.ru_stime,
        "peak": usage.ru_maxrss * 1024 / 1e6,
    }
    with open(file, "w") as out:  # noqa: PTH123
        json.dump(figures, out)
    sys.exit(os.waitstatus_to_exitcode(status))
