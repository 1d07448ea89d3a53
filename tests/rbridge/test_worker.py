"""The worker's life: locks, interrupts, crashes and the end of R."""

import os
import signal
import subprocess
import time
import venv

import psutil
import pytest

from tests.rbridge.support import r_environment, r_library  # noqa: F401

ENDLESS = "cdb_sql(corpus, 'select sum(hash(range)) from range(1000000000000000)')"
LOOP = """
library(corpdb)
orders <- file("stdin", "r")
while (length(order <- readLines(orders, 1))) {
  said <- tryCatch(
    eval(str2lang(order)),
    interrupt = function(interrupt) "interrupted",
    error = function(error) c(class(error)[1], conditionMessage(error))
  )
  cat(gsub("\\n", " ", if (is.atomic(said)) said), "\\n")
}
"""


class Session:
    """An R process that evaluates a line at a time."""

    def __init__(self, process):
        self.process = process

    def start(self, code):
        print(code, file=self.process.stdin, flush=True)

    def answer(self):
        return self.process.stdout.readline().strip()

    def __call__(self, code):
        self.start(code)
        return self.answer()

    def worker(self):
        return psutil.Process(int(self("corpdb:::state$worker$get_pid()")))

    def busy_worker(self):
        worker = self.worker()
        self("cdb_sql(corpus, 'select 1')")
        idle = worker.cpu_times().user
        self.start(ENDLESS)
        wait_until(lambda: worker.cpu_times().user > idle + 0.3)
        return worker


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.fixture
def bare(rscript, r_library, tmp_path):  # noqa: F811
    (tmp_path / "loop.R").write_text(LOOP)
    with subprocess.Popen(
        [rscript, "loop.R"],
        cwd=tmp_path,
        env=r_environment(r_library),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        yield Session(process)
        process.kill()


@pytest.fixture
def r(bare, corpus):
    corpus.import_texts({"a": "tea for two", "b": "tea"})
    corpus.close()
    bare("corpus <- cdb_open('corpus.duckdb')")
    return bare


def test_no_lock_is_held_between_calls_and_others_writes_are_seen(r, corpus):
    assert r("cdb_rate(corpus, 'tea')$hits") == "2"
    corpus.import_texts({"c": "tea tea"})
    corpus.close()
    assert r("cdb_rate(corpus, 'tea')$hits") == "4"
    assert r("cdb_rate(corpus, '[word=')").startswith("corpdb_query_error")
    corpus.remove(where="text = 'a'")
    corpus.close()
    assert r("cdb_rate(corpus, 'tea')$hits") == "3"


def test_the_worker_survives_an_interrupt(r, corpus):
    worker = r.busy_worker()
    r.process.send_signal(signal.SIGINT)
    assert r.answer() == "interrupted"
    corpus.import_texts({"c": "tea"})
    corpus.close()
    worker.send_signal(signal.SIGINT)
    assert r("cdb_rate(corpus, 'tea')$hits") == "3"
    assert r.worker() == worker


def test_a_crash_is_an_error_and_the_next_call_works(r):
    r.busy_worker().kill()
    assert r.answer().startswith("corpdb_internal_error corpdb stopped")
    assert r("cdb_rate(corpus, 'tea')$hits") == "2"


def test_the_worker_ends_with_r(r):
    worker = r.worker()
    r.process.stdin.close()
    wait_until(lambda: has_ended(worker))


def test_a_busy_worker_ends_when_r_is_killed(r):
    worker = r.busy_worker()
    r.process.kill()
    wait_until(lambda: has_ended(worker))


def test_forks_have_workers_of_their_own(r):
    count = "function(word) cdb_rate(corpus, word)$hits"
    assert r(f"unlist(parallel::mclapply(c('tea', 'two'), {count}, mc.cores = 2))") == "2 1"
    assert r("cdb_rate(corpus, 'for')$hits") == "1"


def test_large_tables_cross_both_ways(r):
    r("x <- data.frame(n = 1:200000 / 7, word = paste0('\\u8336', 1:200000))")
    r("cdb_save(corpus, x, 'large')")
    assert r("identical(c(cdb_sql(corpus, 'from large')), c(x))") == "TRUE"


def test_a_python_without_corpdb_is_explained(bare, tmp_path):
    venv.create(tmp_path / "empty", symlinks=True)
    bare(f"options(corpdb.python = '{tmp_path}{os.sep}empty/bin/python')")
    said = bare("cdb_import(NULL, data.frame(text = strrep('a', 1e6)))")
    assert said.startswith("corpdb_setup_error")
    assert "corpdb install-r" in said
    assert "No module named corpdb" in said


def test_an_outdated_package_is_refused(bare):
    bare("assignInNamespace('corpdb_version', '0.0.1', 'corpdb')")
    assert "is version 0.0.1" in bare("cdb_p_squared(0.5)")
