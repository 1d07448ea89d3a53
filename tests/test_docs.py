"""The examples in the README, the manual and the commands' help do what they show."""

import doctest
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from corpdb.cli.app import build, declaration, description
from corpdb.cli.reference import reference
from corpdb.commands import COMMANDS
from corpdb.store.connection import Store

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^( *)```(console|pycon)\n(.*?)^\1```$", re.DOTALL | re.MULTILINE)
EXAMPLE = re.compile(r"^\$ (.*\n(?:>(?: .*)?\n)*)((?:(?!\$ ).*\n)*)", re.MULTILINE)


def blocks(text):
    """The language, first line number and content of each block that is run."""
    for found in BLOCK.finditer(text):
        content = re.sub(f"(?m)^{found[1]}", "", found[3])
        yield found[2], text.count("\n", 0, found.start()) + 2, content


def matches(expected, actual):
    """Whether output is as shown. `...` is anything; a line of it may also be no line."""
    expected, actual = (re.sub(r"(?m) +$", "", text).strip("\n") for text in (expected, actual))
    parts = re.split(r"(?m)^\.\.\.\n|\.\.\.", f"{expected}\n")
    pattern = ".*".join(map(re.escape, parts))
    return re.fullmatch(pattern, f"{actual}\n", re.DOTALL) is not None


class Shell:
    """One bash for a whole page, so that variables and the folder carry over."""

    def __init__(self, folder):
        self.folder = folder
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        self.process = subprocess.Popen(
            ["bash"],
            cwd=folder,
            env=os.environ | {"PATH": path, "COLUMNS": "80"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def run(self, command):
        """The exit status, standard output and standard error of a command."""
        script, out, err = (self.folder.parent / name for name in ("script", "out", "err"))
        script.write_text(command, "utf-8")
        line = "source {} </dev/null >{} 2>{}; echo $?"
        print(line.format(*map(shlex.quote, map(str, (script, out, err)))), file=self.process.stdin)
        self.process.stdin.flush()
        return int(self.process.stdout.readline()), out.read_text("utf-8"), err.read_text("utf-8")


def run_console(shell, place, content):
    assert content.startswith("$ "), f"{place}: a console block starts with a command"
    for command, expected in EXAMPLE.findall(content):
        status, out, err = shell.run(re.sub(r"\n> ?", "\n", command))
        told = f"{place}\n$ {command}{out}{err}"
        assert status == 0 or "Error" in expected, f"{told}\nexit status {status}"
        assert matches(expected, out), f"{told}\nbut the page shows:\n{expected}"


def run_pycon(names, place, content):
    test = doctest.DocTestParser().get_doctest(content, names, place, None, 0)
    failures = []
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS)
    failed, attempted = runner.run(test, out=failures.append, clear_globs=False)
    names.update(test.globs)
    for store in list(Store._open.values()):
        store.release()
    assert attempted, f"{place}: a pycon block holds no example"
    assert not failed, "".join(failures)


def run_page(shell, name, text):
    names = {}
    for language, line, content in blocks(text):
        if language == "console":
            run_console(shell, f"{name}:{line}", content)
        else:
            run_pycon(names, f"{name}:{line}", content)


@pytest.fixture
def shell(tmp_path, monkeypatch):
    """A shell in an empty folder."""
    folder = tmp_path / "work"
    folder.mkdir()
    monkeypatch.chdir(folder)
    opened = Shell(folder)
    with opened.process:
        yield opened


@pytest.fixture
def demo(shell, addresses):
    """The demo corpus, in the shell's folder."""
    addresses.close()
    shutil.copy(addresses.path, shell.folder / "demo.duckdb")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, shell, demo, request):
    text = page.read_text("utf-8")
    if any(re.search(r"\bdata/", content) for _, _, content in blocks(text)):
        (shell.folder / "data").symlink_to(request.getfixturevalue("data"))
    run_page(shell, page.name, text)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text("utf-8"))
    targets = re.findall(r"\]\((?!\w+:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize(
    "block",
    [
        "console\n$ echo 1\n2",
        "console\n$ echo 1",
        "console\n$ echo 12\n1",
        "console\n$ false",
        "console\n$ seq 3\n1\n...\n4",
        "pycon\n>>> 1 + 1\n3",
    ],
)
def test_a_wrong_example_fails(shell, block):
    with pytest.raises(AssertionError):
        run_page(shell, "page", f"```{block}\n```\n")


def test_right_examples_pass_and_share_their_state(shell):
    page = (
        "```console\n$ cat > x <<EOF\n> a\n>\n> b\n> EOF\n$ n=3\n$ seq $n\n1\n...\n3\n```\n"
        "```pycon\n>>> text = open('x').read()\n\n```\n```pycon\n>>> text\n'a\\n\\nb\\n'\n```\n"
    )
    assert len(list(blocks(page))) == 3
    run_page(shell, "page", page)


def needs_only_the_demo(words):
    read = [
        word
        for before, word in zip(["", *words], words, strict=False)
        if re.search(r"\.[a-z]\w*$|/$", word) and before not in ("--plot", "--output")
    ]
    return set(read) == {"demo.duckdb"}


@pytest.mark.parametrize("name", COMMANDS)
def test_example_in_help(name, shell, demo):
    """Each example is a valid command line, and those on the demo corpus run."""
    lines = "\n".join(description(declaration(name)[0])[1]).replace("\\\n", "").splitlines()
    assert any(line.startswith(f"corpdb {name}") for line in lines)
    for line in lines:
        words = shlex.split(line, comments=True)[1:]
        if line.startswith(f"corpdb {name}"):
            command = build(words)
            for word in name.split():
                command = command.commands[word]
            command.make_context(name, words[len(name.split()) :])
        if needs_only_the_demo(words):
            status, _, err = shell.run(line)
            assert status == 0, f"{line}\n{err}"


def test_reference_is_current():
    current = (ROOT / "docs/reference.md").read_text("utf-8") == reference()
    assert current, "Run: python -m corpdb.cli.reference > docs/reference.md"
