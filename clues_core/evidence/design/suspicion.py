"""What a check says of a definition before anything is measured."""

from collections.abc import Callable
from dataclasses import dataclass

from clues_core.records import Definition


@dataclass(frozen=True)
class Suspicion:
    cause: str
    remedy: str
    mended: Definition
    rises: bool = False  # the flaw can only lower the figure, so a fall is chance
    reach: int | None = None  # the most patients that mending can touch, where the data's profile tells
    instead: "Suspicion | None" = None  # for where `mended` would count other cases than the definition does
    ratio: tuple[str, float, float] | None = None  # where the figure is in no result: its name, before and after
    # This is worked out only once the flaw has proved material.
    beside: Callable[[], dict[str, Definition]] = dict  # further figures, by their words
