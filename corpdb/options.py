"""Options, declared once. The CLI, the R package and the reference are made from these.

A command is a typed function. Its positional parameters are arguments, its keyword-only ones
are options, and each is `Annotated` with an `About`.
"""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal, get_args, get_origin

from corpdb.errors import UsageError, unknown

SEED = 1
MAX_RESAMPLES = 100_000


@dataclass(frozen=True)
class About:
    """Help for a parameter, and the values that it may take."""

    help: str
    metavar: str | None = None
    cli: Any = None
    """Its type on the command line, where Python takes more: `str`, `Path`, `list[str]`..."""
    least: float | None = None
    most: float | None = None


Names = str | Sequence[str] | None
"""Several names: a list, or one string with commas."""

Query = Annotated[str, About("A simple query, CQL, or a feature's name.", "QUERY")]
Of = Annotated[
    str | None, About("The baseline: a query for the cases. Default: all words.", "QUERY")
]
Where = Annotated[
    str | None, About("Use only what meets this SQL condition on the metadata.", "CONDITION")
]
Unit = Annotated[
    Names, About("The sampling unit, such as author or speaker. Default: the text.", "COL", str)
]
Level = Annotated[float, About("The confidence level.", least=0.5, most=0.999999)]
Attribute = Annotated[
    str, About("What to count: lower (the lower-cased form), word, lemma, pos...", "NAME")
]
NgramLength = Annotated[int, About("Count sequences of this many words.", least=1, most=12)]
MinFreq = Annotated[int, About("Leave out what has fewer hits than this.", least=1)]
Top = Annotated[int, About("Keep the first N rows; 0 keeps all.", "N", least=0)]
Seed = Annotated[int, About("The seed for random draws.", least=0)]
Resamples = Annotated[
    int, About("How many times to resample the texts.", least=0, most=MAX_RESAMPLES)
]
Per = Annotated[float | None, About("Give rates per this many cases.", "N", least=1)]
IntervalMethod = Annotated[
    Literal["robust", "wallis", "wallis-unweighted", "wallis-fit", "binomial"],
    About("How the interval allows for sampling by text."),
]


def names(value: Names) -> list[str]:
    """Turn a list of names, or one string with commas, into a list without repeats."""
    parts = value.split(",") if isinstance(value, str) else value or []
    return list(dict.fromkeys(part.strip() for part in parts if part.strip()))


@dataclass(frozen=True)
class Parameter:
    """One argument or option of a command."""

    name: str
    type: Any
    about: About
    positional: bool
    default: Any
    """`inspect.Parameter.empty` where it is required."""

    @property
    def choices(self) -> tuple[str, ...]:
        """The allowed values of a `Literal` or an optional one; otherwise empty."""
        kinds = (self.type, *get_args(self.type))
        return next((get_args(kind) for kind in kinds if get_origin(kind) is Literal), ())

    def check(self, value: Any) -> None:
        """Refuse a value outside the choices or the bounds."""
        least, most = self.about.least, self.about.most
        if value is None:
            return
        if self.choices and isinstance(value, str) and value not in self.choices:
            raise UsageError(unknown(self.name, value, self.choices))
        if least is None:
            return
        whole = int in (self.type, *get_args(self.type))
        if not (
            hasattr(value, "__index__" if whole else "__float__")
            and least <= value <= (2**62 if most is None else most)
        ):
            allowed = f"of {least:,} or more" if most is None else f"from {least:,} to {most:,}"
            kind = "a whole number" if whole else "a number"
            raise UsageError(f"{self.name} must be {kind} {allowed}, not {value!r}.")


def parameters(function: Callable[..., Any]) -> list[Parameter]:
    """The declared parameters of a command. The database, which has no `About`, is not one."""
    return [
        Parameter(name, p.annotation.__origin__, about, p.kind != p.KEYWORD_ONLY, p.default)
        for name, p in inspect.signature(function).parameters.items()
        for about in getattr(p.annotation, "__metadata__", ())[-1:]
    ]
