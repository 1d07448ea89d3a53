"""Install the peers, each set on first use. They need different versions of Polars."""

import os
import shutil
import subprocess
import sys
from hashlib import sha256

from measure import CORPDB, Failed, once

PINS = {
    "python": "nltk==3.10.4 scikit-learn==1.9.1 association-measures==0.3.2 conllu==6.2.6 "
    "numpy==2.4.6 scipy==1.17.1 pandas==2.3.3 polars==2.2.0",
    "polars-corpus": "polars-corpus==0.2.0 polars==1.44.2",
    "conc": "conc==0.1.13 polars==1.31.0 spacy==3.8.21 numpy==2.4.6",
    "r": "r-base=4.5.3 r-quanteda=4.4 r-boot=1.3 r-jsonlite",
    "nltk-data": "--no-deps nltk_data=2022.05.27",
    "spacy-model": "--no-deps python=3.11 spacy-model-en_core_web_sm=3.8.0",
}


def _run(*command):
    if not shutil.which(command[0]):
        raise Failed(f"{command[0]} is not installed.")
    if subprocess.run(command, stdout=sys.stderr).returncode:
        raise Failed(" ".join(map(str, command)))


def _installed(bench, name, make):
    """A change of pins makes a new folder."""
    pins = sha256(PINS[name].encode()).hexdigest()[:8]
    return once(bench.work / "peers" / f"{name}-{pins}", make)


def python(bench, name):
    def make(folder):
        _run("uv", "venv", "-q", "--python", sys.executable, folder)
        _run("uv", "pip", "install", "-q", "--python", folder / "bin/python", *PINS[name].split())

    return _installed(bench, name, make) / "bin/python"


def conda(bench, name):
    def make(folder):
        options = ["-y", "-q", "--override-channels", "-c", "conda-forge", "-p", folder / "env"]
        _run("micromamba", "create", *options, *PINS[name].split())

    return _installed(bench, name, make) / "env"


def survey():
    """The system's Rscript, with Debian's survey package."""
    probe = ["Rscript", "-e", "library(survey); library(jsonlite)"]
    if not shutil.which("Rscript") or subprocess.run(probe, capture_output=True).returncode:
        if os.geteuid():
            raise Failed("Run `sudo apt-get install r-cran-survey r-cran-jsonlite` first.")
        _run("apt-get", "update")
        _run("apt-get", "install", "-y", "r-cran-survey", "r-cran-jsonlite")
    return "Rscript"


def r_package(bench):
    """The environment in which R finds this checkout's package."""
    library = once(bench.scratch / "r", lambda to: _run(*CORPDB, "install-r", "--library", to))
    return {"R_LIBS": str(library)}
