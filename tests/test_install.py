"""The demo runs from a built wheel and from a git URL, each installed outside the checkout."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_after_installing(tmp_path, source):
    uv = shutil.which("uv") or pytest.skip("uv is not installed")
    if source == "wheel":
        run(uv, "build", "--out-dir", tmp_path, cwd=ROOT)
        package = next(tmp_path.glob("*.whl"))
    elif (ROOT / ".git").exists():
        package = f"git+{ROOT.as_uri()}"
    else:
        pytest.skip("this is not a git checkout")
    run(uv, "venv", "--python", sys.executable, "env", cwd=tmp_path)
    pins = ROOT / "tests/constraints.txt"
    run(uv, "pip", "install", "--python", "env", "--constraints", pins, package, cwd=tmp_path)
    done = run(tmp_path / "env/bin/corpdb", "demo", cwd=tmp_path)
    assert done.stdout.splitlines()[3].split()[:3] == ["all", "249", "7,468"]
    assert "Try next" in done.stderr
    assert (tmp_path / "demo-government.png").read_bytes().startswith(b"\x89PNG")
    assert list(tmp_path.glob("env/lib/*/site-packages/corpdb/r/DESCRIPTION"))
