"""A query laid out for reading, with the character ranges of chosen nodes."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from sqlglot import exp
from sqlglot.dialects.dialect import Dialect
from sqlglot.errors import ErrorLevel

from clues_core.records import Listing

# Unicode sets these aside for a program's internal use.
_ON, _OFF, _END = "\ufdd0", "\ufdd1", "\ufdd2"


def listing(tree: exp.Query, dialect: str, marks: Mapping[int, bool]) -> Listing:
    """`marks` says by a node's origin whether it is highlighted; other nodes follow their parent."""
    options: dict[str, Any] = {"pretty": True, "comments": False, "unsupported_level": ErrorLevel.IGNORE}
    plain = tree.sql(dialect, **options)
    if not marks or any(sign in plain for sign in (_ON, _OFF, _END)):
        return Listing(text=plain)
    generator = _marking_generator(dialect)(dialect=dialect, **options)
    generator.marks = marks
    # The signs can move a line break, so the ranges are carried over to the plain text letter by letter.
    letters = (index for index, character in enumerate(plain) if not character.isspace())
    states = [False]
    spans: list[tuple[int, int]] = []
    joined = False
    for character in generator.generate(tree):
        if character in (_ON, _OFF):
            states.append(character == _ON)
        elif character == _END:
            states = states[:-1] or [False]
        elif not character.isspace():
            index = next(letters, None)
            if index is None or plain[index].lower() != character.lower():
                return Listing(text=plain)
            if states[-1]:
                spans.append((spans.pop()[0] if joined else index, index + 1))
            joined = states[-1]
    return Listing(text=plain, spans=tuple(spans))


@cache
def _marking_generator(dialect: str) -> Any:
    base: Any = Dialect.get_or_raise(dialect).generator_class

    def sql(self: Any, expression: Any, key: str | None = None, comment: bool = True) -> str:
        text: str = base.sql(self, expression, key, comment)
        if key is None and isinstance(expression, exp.Expr) and text.strip():
            state = self.marks.get(expression.meta.get("origin"))
            if state is not None:
                start, end = len(text) - len(text.lstrip()), len(text.rstrip())
                return f"{text[:start]}{_ON if state else _OFF}{text[start:end]}{_END}{text[end:]}"
        return text

    return type("MarkingGenerator", (base,), {"sql": sql})
