"""Numbers and dates as people write them."""

import polars as pl

MISSING = r"(?i)^(na|n/a|n\.a\.|nan|nat|null|none|<na>|[-–—.?]+|#[a-z/0]+[!?]?)$"
"""What stands for no value in a column of numbers or dates."""

DATE_FORMATS = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d. %m. %Y"),
    *("%d %B %Y", "%d-%B-%Y", "%d. %B %Y", "%B %d, %Y", "%B %d %Y"),
)
TIME_FORMATS = ("", " %H:%M", " %H:%M:%S%.f", "T%H:%M", "T%H:%M:%S%.f", "T%H:%M:%S%.fZ")


def is_missing(cells: pl.Series) -> pl.Series:
    """Whether each cell is empty or a marker such as NA."""
    return cells.str.contains(MISSING).fill_null(True)


def read_numbers(cells: pl.Series, mark: str) -> pl.Series:
    """Strings as floats under one decimal mark, with any thousands separator; null otherwise."""
    cells = cells.str.replace_many(list("０１２３４５６７８９．，"), list("0123456789.,"))
    other = "," if mark == "." else "."
    grouped = f"[1-9][0-9]{{0,2}}([{other} '’\u2009][0-9]{{3}})+([{mark}][0-9]*)?"
    ungrouped = f"([0-9]+([{mark}][0-9]*)?|[{mark}][0-9]+)([eE]([-+][0-9]+|[0-9][0-9]?))?"
    pattern = f"^[-+−]?({grouped}|{ungrouped})$"
    bare = cells.str.replace_many(
        [other, " ", "'", "’", "\u2009", "−", mark], [""] * 5 + ["-", "."]
    )
    values = bare.cast(pl.Float64, strict=False)
    return pl.select(pl.when(cells.str.contains(pattern)).then(values)).to_series()


def readings(cells: pl.Series, mark: str | None) -> tuple[pl.Series, pl.Series | None]:
    """A column's numbers under the decimal mark that reads most cells, or else under `mark`.

    With no `mark` to settle a column such as 1.234, the second result is the other reading.
    """
    point, comma = read_numbers(cells, "."), read_numbers(cells, ",")
    if point.count() != comma.count():
        return max(point, comma, key=pl.Series.count), None
    if mark is None and not point.equals(comma):
        return point, comma
    return comma if mark == "," else point, None


def _dates(cells: pl.Series, formats: tuple[str, ...]) -> pl.Series:
    """Each cell under the first format that reads it."""
    found = pl.Series(cells.name, [None] * len(cells), pl.Datetime("us"))
    for time in TIME_FORMATS if cells.str.contains(":").any() else ("",):
        for day in formats:
            if found.has_nulls():
                found = found.fill_null(
                    cells.str.to_datetime(day + time, time_unit="us", strict=False)
                )
    return found


def date_readings(cells: pl.Series) -> list[pl.Series]:
    """The ways to read all of these cells as dates: none, one, or day first and month first."""
    if not cells.str.contains(r"^(\d{4}\D.{3,27}|.{3,20}\D\d{4}([ T][\d:.]+)?)$").all():
        return []
    written = cells.str.replace(r"(\d)(st|nd|rd|th)\b", "$1").str.replace(r"\bSept\b", "Sep")
    zoned = written.str.to_datetime("%+", time_unit="us", time_zone="UTC", strict=False)
    found: list[pl.Series] = []
    for order in (("%d/%m/%Y", "%d-%m-%Y"), ("%m/%d/%Y", "%m-%d-%Y")):
        dates = _dates(written, DATE_FORMATS + order).fill_null(zoned.dt.replace_time_zone(None))
        if not dates.has_nulls() and not any(dates.equals(other) for other in found):
            found.append(dates)
    return [d.dt.date() if (d == d.dt.truncate("1d")).all() else d for d in found]
