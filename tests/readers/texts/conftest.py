from collections import defaultdict
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from corpdb.arrays import offsets
from corpdb.readers.assembly import batches
from corpdb.readers.base import Options
from corpdb.readers.sources import open_source


def _read(given, reader=None, **settings):
    """What the readers make of something, as plain lists by text, with no database."""
    options = Options(**settings)
    found = SimpleNamespace(
        words={}, tokens={}, heads={}, meta={}, spans=defaultdict(list), notes=options.notes
    )
    with ExitStack() as stack:
        for batch in batches(
            open_source(given, reader, None, options, stack).parts(options), options
        ):
            tokens, bounds = batch.types[batch.tokens].to_dicts(), offsets(batch.lengths)
            words = [token["word"] for token in tokens]
            for row, a, b in zip(batch.texts.to_dicts(), bounds, bounds[1:], strict=False):
                name = row.pop("text")
                assert name not in found.words
                found.words[name] = words[a:b]
                found.tokens[name] = [{k: v for k, v in t.items() if v} for t in tokens[a:b]]
                found.heads[name] = [0] * (b - a) if batch.heads is None else list(batch.heads[a:b])
                found.meta[name] = {k: v for k, v in row.items() if v is not None and k[0] != "@"}
            values = defaultdict(dict)
            for element, a, b, attribute, value in batch.span_values.rows():
                values[element, a, b][attribute] = value
            for element, a, b in batch.spans.sort("start", "stop").rows():
                assert a < b and not ((bounds > a) & (bounds < b)).any()
                shown, given = " ".join(words[a:b]), values.get((element, a, b))
                found.spans[element].append((shown, given) if given else shown)
    return found


@pytest.fixture(scope="session")
def read():
    return _read


@pytest.fixture
def write(tmp_path):
    """Writes a file below a folder called `texts`."""

    def writing(name, content):
        path = tmp_path / "texts" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return writing
