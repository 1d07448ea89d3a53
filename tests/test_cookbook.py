"""The manual's SQL runs in a plain DuckDB client and gives the answers that it shows."""

import re
from pathlib import Path

import pytest

PAGE = (Path(__file__).parents[1] / "docs/sql.md").read_text("utf-8")
RECIPES = re.findall(r"(?s)```sql\n(.*?);\n(.*?)```", PAGE)


@pytest.mark.parametrize(("query", "shown"), RECIPES, ids=range(len(RECIPES)))
def test_recipe(client, addresses, query, shown):
    assert len(RECIPES) >= 12
    found = [f"--> {', '.join(map(str, row))}" for row in client(addresses, query)]
    assert found == shown.splitlines()
