"""Run processes, take their time and memory, and lay the figures out."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import median

HERE = Path(__file__).resolve().parent
SHARED = HERE.parents[2] / "shared"
CORPDB = [sys.executable, "-m", "corpdb"]


class Failed(Exception):
    """A process ended with an error."""


@dataclass(frozen=True)
class Bench:
    """One run's settings. `work` is kept; `scratch` holds whatever corpdb made, and is not."""

    work: Path
    scratch: Path
    repeat: int
    only: str
    size: float

    def wants(self, name):
        return self.only.lower() in name.lower()

    def logged(self, row):
        print(*(_cell(value) for value in _shown(row).values()), sep="  ", file=sys.stderr)
        return row

    def folder(self):
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def process(self, command, cwd=None, env=None):
        """A whole process: `seconds`, `cpu`, `peak` in MB, and the file with its `output`."""
        cwd = cwd or self.folder()
        watch = [sys.executable, "-IS", HERE / "watch.py", cwd / "figures.json"]
        with (cwd / "output").open("wb") as output:
            done = subprocess.run(
                [*watch, *map(str, command)],
                cwd=cwd,
                # With no cached bytecode, every process would compile its libraries.
                env=os.environ | {"PYTHONDONTWRITEBYTECODE": ""} | (env or {}),
                stdout=output,
                stderr=subprocess.PIPE,
                text=True,
            )
        if done.returncode:
            print(*command, "\n" + done.stderr[-3000:], file=sys.stderr)
            raise Failed(f"status {done.returncode}: …{' '.join(done.stderr.split())[-160:]}")
        return json.loads((cwd / "figures.json").read_text()) | {"output": cwd / "output"}

    def side(self, program, script, job, env=None):
        """Have a script in sides/ do a job. It reports the `seconds` of the timed call alone."""
        folder = self.folder()
        try:
            (folder / "job.json").write_text(json.dumps(job, default=str))
            whole = self.process([program, HERE / "sides" / script], folder, env)
            reply = json.loads((folder / "reply.json").read_text())
        finally:
            shutil.rmtree(folder)
        peak = whole["peak"] + reply.get("worker_peak", 0)
        return reply | {"peak": peak, "process_seconds": whole["seconds"]}


def flags(options):
    return [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]


def once(folder, make):
    """`folder`, filled by `make` unless an earlier call finished doing so."""
    done = folder.with_name(f"{folder.name}.done")
    if not (done.exists() and folder.exists()):
        print(f"Making {folder}", file=sys.stderr)
        done.unlink(missing_ok=True)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        make(folder)
        done.touch()
    return folder


def in_turn(repeat, sides):
    """Run each side `repeat` times, taking turns so that a slow spell hits all alike.

    A side gets its last run with the median `seconds` and the highest `peak`, or a `fault`.
    """
    runs, faults = {name: [] for name in sides}, {}
    for _ in range(repeat):
        for name in [name for name in sides if name not in faults]:
            try:
                runs[name].append(sides[name]())
            except Failed as error:
                faults[name] = {"fault": f"{name}: {error}"}
    return {name: faults.get(name) or _summary(runs[name]) for name in sides}


def _summary(runs):
    times = [run["seconds"] for run in runs]
    peak = max(run["peak"] for run in runs)
    return runs[-1] | {"seconds": median(times), "times": times, "peak": peak}


def _shown(row):
    """Keys that start with an underscore go to the JSON file only."""
    return {key: value for key, value in row.items() if not key.startswith("_")}


def _cell(value):
    if isinstance(value, bool):
        return "yes" if value else "**no**"
    if isinstance(value, float | int):
        return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
    return "" if value is None else str(value).replace("|", r"\|")


def markdown(rows):
    columns = list(dict.fromkeys(key for row in sorted(rows, key=len)[::-1] for key in _shown(row)))
    lines = [columns, ["---"] * len(columns)]
    lines += [[_cell(row.get(column)) for column in columns] for row in rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
