"""Numbers rounded for display."""

import math
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, partial
from statistics import median

import polars as pl

_LABELS = re.compile(r"(?i)(^|_)(year|decade|century|id|born|birth|line|position|seed)s?($|_)")
_P_VALUES = ("p_value", "p_adjusted", "p_binomial", "p2")


def count(value: float | None) -> str:
    """A whole number with thousands separators."""
    return "" if value is None else f"{value:,.0f}"


def fixed(value: float | None, decimals: int) -> str:
    """A number with so many decimals, and no minus sign on a zero."""
    return "" if value is None else f"{value:z,.{decimals}f}"


def _decimals(value: float, digits: int) -> int:
    return max(0, digits - 1 - math.floor(math.log10(abs(float(f"{value:.{digits}g}")))))


def significant(value: float | None, digits: int = 4) -> str:
    """A number to so many significant digits; whole digits are never dropped."""
    if value is None:
        return ""
    if not 1e-4 <= abs(value) < 1e15:
        return f"{value:z.{digits}g}"
    return fixed(value, _decimals(value, digits))


def p_value(value: float | None) -> str:
    """A p-value to three decimals, or its order of size when it is smaller."""
    if value is None:
        return ""
    if value < 1e-99:
        return "<1e-99"
    return f"{value:.3f}" if value >= 0.001 else f"{value:.0e}"


def p_is(value: float) -> str:
    """Such as `p = 0.012`."""
    text = p_value(value)
    return f"p < {text[1:]}" if text.startswith("<") else f"p = {text}"


def _sizes(values: Iterable[float | None]) -> list[float]:
    return [abs(value) for value in values if value and math.isfinite(value)]


def decimals_for(values: Iterable[float | None], digits: int = 3) -> int:
    """Decimals for a column: `digits` for its typical value, and two digits for its smallest."""
    sizes = _sizes(values)
    if not sizes:
        return 0
    typical = _decimals(median(sizes), digits)
    return min(max(typical, _decimals(min(sizes), 2)), typical + 2)


def cells(column: pl.Series) -> list[str]:
    """Any column as text. Years and ids get no thousands separator."""
    values = column.to_list()
    if column.dtype.is_float():
        if column.name in _P_VALUES:
            return list(map(cache(p_value), values))
        sizes = _sizes(values)
        show: Callable[[float | None], str] = significant
        if all(size.is_integer() and size < 1e15 for size in sizes):
            show = partial(fixed, decimals=0)
        elif min(sizes) >= 1e-4 and max(sizes) < min(1e15, 1000 * min(sizes)):
            show = partial(fixed, decimals=decimals_for(sizes, 4))
        return list(map(cache(show), values))
    if column.dtype.is_integer() and not _LABELS.search(column.name):
        comma = "," if max(_sizes(values), default=0) > 2100 else ""
        return ["" if value is None else f"{value:{comma}}" for value in values]
    if column.dtype == pl.Boolean:
        return ["" if value is None else str(value).lower() for value in values]
    return ["" if value is None else str(value) for value in values]


@dataclass(frozen=True)
class Scale:
    """The unit in which rates are shown."""

    factor: float
    unit: str
    """Such as `per million words`."""
    decimals: int

    @classmethod
    def choose(cls, rates: Iterable[float | None], cases: str) -> "Scale":
        """Per cent, per thousand or per million `cases`, whichever gives readable numbers."""
        sizes = _sizes(rates)
        typical = median(sizes) if sizes else 0.0
        if typical >= 0.01 or (typical >= 0.002 and not re.search("word|token", cases)):
            factor, unit = 100, f"% of {cases}"
        elif typical >= 0.001:
            factor, unit = 1000, f"per 1,000 {cases}"
        else:
            factor, unit = 1_000_000, f"per million {cases}"
        return cls(factor, unit, decimals_for(size * factor for size in sizes))

    def __call__(self, rate: float | None) -> str:
        if rate is None:
            return ""
        text = fixed(rate * self.factor, self.decimals)
        return text.replace(",", "") if abs(rate * self.factor) < 10_000 else text
