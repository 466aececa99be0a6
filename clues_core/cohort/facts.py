"""What a database shows of a condition or a drug, as far as the first reading of a question depends on it."""

from collections.abc import Callable
from dataclasses import dataclass

from clues_core.records.definition import Topic

_OFTEN = 1.2  # records for each patient who has any


@dataclass(frozen=True)
class Course:
    acute: bool = False  # most of its records last from 1 to 90 days
    open_ended: bool = False  # some of its records have no end date
    records_each: float = 1.0
    only_sex: str = ""

    @property
    def chronic(self) -> bool:
        return self.open_ended and not self.acute

    @property
    def recurs_often(self) -> bool:
        return self.acute and self.records_each >= _OFTEN


@dataclass(frozen=True)
class Kin:
    """Of a drug."""

    classes: tuple[Topic, ...] = ()  # the narrowest first
    alternatives: tuple[Topic, ...] = ()  # the recorded ingredients that treat the same illness
    single: bool = False  # it is one ingredient


@dataclass(frozen=True)
class Facts:
    course: Callable[[tuple[Topic, ...]], Course]
    observed: bool  # the database has observation periods
    kin: Callable[[Topic], Kin] = lambda _: Kin()
    returns: bool = False  # some patients have several observation periods
    hierarchy: bool = True  # the vocabulary says which ingredients a product has
    holds: Callable[[Topic, Topic], bool] = lambda _, __: False  # whether the first drug term takes in the second
    contains: Callable[[Topic, Topic], bool] = lambda _, __: False  # whether the first has every concept of the second
