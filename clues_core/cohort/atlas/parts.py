"""An object of ATLAS's JSON, from which each field is taken once, so that whatever is left can be refused by name."""

import math
from collections.abc import Collection, Iterator, Mapping
from datetime import date
from typing import Any, NoReturn, TypeVar

from clues_core.errors import Refused

T = TypeVar("T")
_KINDS = {bool: "true or false", str: "a text", list: "a list", dict: "an object"}


class Part:
    """Circe's ports differ in the letter case of keys, and write a field that is not set as null."""

    def __init__(self, given: object, name: str, path: str = "") -> None:
        self.name, self.path = name, path
        if not isinstance(given, Mapping):
            self.refuse("it should be an object")
        self._left = {_plain(key): (str(key), value) for key, value in given.items() if value is not None}
        if len(self._left) < sum(value is not None for value in given.values()):
            self.refuse("a field is given twice, in different spellings")

    def __contains__(self, key: str) -> bool:
        return _plain(key) in self._left

    def refuse(self, reason: str, key: str = "") -> NoReturn:
        place = self._place(key)
        raise Refused(f"{self.name}{f', field {place}' if place else ''}: {reason}.")

    def take(self, key: str, kind: type[T], default: T) -> T:
        value = self._left.pop(_plain(key), (key, default))[1]
        if not isinstance(value, kind):
            self.refuse(f"it should be {_KINDS[kind]}", key)
        return value

    def flag(self, key: str, *, default: bool = False) -> bool:
        return self.take(key, bool, default)

    def number(self, key: str) -> float | None:
        """ATLAS's editor saves some numbers as the text that was typed."""
        value: Any = self.take(key, object, "")
        if value == "":
            return None
        try:
            number = float(value)
        except (TypeError, ValueError, OverflowError):
            number = math.nan
        if isinstance(value, bool) or not math.isfinite(number):
            self.refuse("it should be a number", key)
        return value if isinstance(value, int) else number

    def whole(self, key: str) -> int | None:
        number = self.number(key)
        if number is not None and number != int(number):
            self.refuse("it should be a whole number", key)
        return None if number is None else int(number)

    def days(self, key: str) -> int:
        if (days := self.whole(key) or 0) < 0:
            self.refuse("a negative number of days is not supported here", key)
        return days

    def day(self, key: str) -> date | None:
        text = self.take(key, str, "")
        try:
            return date(*map(int, text.partition("T")[0].split("-"))) if text else None
        except (TypeError, ValueError, OverflowError):
            self.refuse("a date is written as “2020-12-31”", key)

    def choice(self, key: str, options: Mapping[str, T], default: str = "") -> T:
        said = self.take(key, str, default)
        found = [value for option, value in options.items() if _plain(option) == _plain(said)]
        if not found:
            self.refuse(f"“{said[:40]}” is not supported. It should be one of: {', '.join(options)}", key)
        return found[0]

    def needed(self, key: str, value: T | None) -> T:
        if value is None:
            self.refuse("it is missing", key)
        return value

    def part(self, key: str) -> "Part":
        """An empty one, where the field is not set."""
        return Part(self.take(key, object, {}), self.name, self._place(key))

    def parts(self, key: str) -> Iterator["Part"]:
        items: list[object] = self.take(key, list, [])
        return (Part(item, self.name, f"{self._place(key)}[{number}]") for number, item in enumerate(items))

    def done(self, *idle: str) -> None:
        """`idle` fields have no bearing on who is in the cohort. An empty list or a false flag asks for nothing."""
        ignored: Collection[str] = set(map(_plain, idle))
        for plain, (key, value) in self._left.items():
            if plain not in ignored and value is not False and value != []:
                self.refuse("the Workbench does not support this, so the cohort was not imported", key[:60])

    def _place(self, key: str) -> str:
        return ".".join(filter(None, [self.path, key]))


def _plain(key: object) -> str:
    return str(key).replace("_", "").lower()
