import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from corpdb.store.cache import Cache


def test_threads_that_want_one_value_make_it_once():
    cache, made, all_asking = Cache(1000), [], threading.Barrier(4)

    def make():
        made.append(sum(range(10**6)))
        return len(made)

    def ask(_):
        all_asking.wait()
        return cache.get("key", make)

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(ask, range(4))) == [1] * 4
    assert len(made) == 1


def test_a_failure_is_not_kept():
    cache = Cache(1000)
    with pytest.raises(ZeroDivisionError):
        cache.get("key", lambda: 1 / 0)
    assert cache.get("key", lambda: 2) == 2
