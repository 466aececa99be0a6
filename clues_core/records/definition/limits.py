"""Limits on a number, a date or a measured value."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from clues_core.records.definition.node import MOST_DAYS, Flag, Name, Node

Whole = Annotated[int, Field(strict=True, ge=-MOST_DAYS, le=MOST_DAYS)]


def _not_a_number(given: object) -> object:
    # It would be taken for seconds since 1970.
    if isinstance(given, int | float) or (isinstance(given, str) and "-" not in given[1:]):
        raise ValueError("a date is written as “2020-12-31”")
    return given


Day = Annotated[date, Field(ge=date(1700, 1, 1), le=date(2400, 12, 31)), BeforeValidator(_not_a_number)]
Operator = Literal[">", ">=", "<", "<="]


@dataclass(frozen=True)
class Range(Node):
    """Whole numbers from low to high, both included. None leaves an end open."""

    low: Whole | None = None
    high: Whole | None = None
    shown_strictly: Flag = field(default=False, compare=False)  # a low of 19 is shown as "over 18"
    kind: Literal["range"] = "range"

    def faults(self) -> Iterator[str]:
        if self.low is None and self.high is None:
            yield "a range needs a low or a high end"
        elif self.low is not None and self.high is not None and self.low > self.high:
            yield f"the range runs backwards, from {self.low} to {self.high}"


@dataclass(frozen=True)
class Period(Node):
    """Calendar days from start to end, both included."""

    start: Day | None = None
    end: Day | None = None
    kind: Literal["period"] = "period"

    def faults(self) -> Iterator[str]:
        if not (self.start or self.end):
            yield "a period needs a start or an end"
        elif self.start and self.end and self.start > self.end:
            yield f"the period runs backwards, from {self.start} to {self.end}"


@dataclass(frozen=True)
class Threshold(Node):
    """Limits on a measured value, each an operator and a number."""

    limits: Annotated[tuple[tuple[Operator, Annotated[float, Field(strict=True)]], ...], Field(min_length=1)]
    unit: Name = ""
    kind: Literal["threshold"] = "threshold"

    def faults(self) -> Iterator[str]:
        lows = [limit for limit in self.limits if limit[0] in (">", ">=")]
        for high in (limit for limit in self.limits if limit not in lows):
            for low in lows:
                if low[1] > high[1] or (low[1] == high[1] and (low[0], high[0]) != (">=", "<=")):
                    yield f"no value is {low[0]} {low[1]:g} and {high[0]} {high[1]:g}"


def age_faults(ranges: tuple[Range, ...]) -> Iterator[str]:
    if any(end < 0 for limits in ranges for end in (limits.low, limits.high) if end is not None):
        yield "an age cannot be negative"
