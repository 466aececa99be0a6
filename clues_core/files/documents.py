"""The one reader of users' JSON: a checked value, or a refusal that names the place."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from difflib import get_close_matches
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError, field_validator, model_validator

from clues_core.errors import Refused
from clues_core.files.text import decode, unfenced

_VALUE = re.compile(r"[^\s,\ufeff]")  # files that were joined keep their byte order marks


class Document(BaseModel):
    """A JSON object from a user. Other systems' own fields are ignored, but a misspelt one of ours is not."""

    @model_validator(mode="before")
    @classmethod
    def _match_keys(cls, given: object) -> object:
        if not isinstance(given, Mapping):
            return given
        fields = {str(key).strip().lower(): value for key, value in given.items()}
        if len(fields) < len(given):
            raise ValueError("a field is given twice, in different letter case")
        absent = [name for name in cls.model_fields if name not in fields]
        for key in fields.keys() - cls.model_fields.keys():
            if near := get_close_matches(key[:40], absent, n=1, cutoff=0.8):
                raise ValueError(f"{key!r} is not a field; did you mean {near[0]!r}")
        return fields


class GivenInterpretation(Document):
    text: str
    sql: list[str]

    @field_validator("sql", mode="before")
    @classmethod
    def _one_or_many(cls, sql: object) -> object:
        return [sql] if isinstance(sql, str) else sql


class AssessInput(Document):
    question: str
    dialect: str | None = None
    interpretations: list[GivenInterpretation]


class ScoreInput(Document):
    # The scorer checks these, and names the cell that is wrong.
    w_ii: Any
    w_rr: Any
    owner: Any


Shape = TypeVar("Shape", bound=BaseModel)


_UNKNOWN = ("extra_forbidden", "unexpected_keyword_argument")
_REASONS = {
    **dict.fromkeys(_UNKNOWN, "there is no such field"),
    **dict.fromkeys(("model_type", "dataclass_type", "model_attributes_type"), "it should be an object"),
    "tuple_type": "it should be a list",
    "union_tag_not_found": "it needs the field kind",
}


def load(document: bytes | str | Mapping[str, Any], shape: type[Shape], name: str) -> Shape:
    """JSON in the given shape, or a refusal that names the line or the field."""
    given = document if isinstance(document, Mapping) else parsed(decode(document, name), name)
    if not isinstance(given, Mapping):
        raise Refused(f"{name} is not a JSON object. Give one object with: {', '.join(shape.model_fields)}.")
    try:
        return shape.model_validate(given)
    except ValidationError as error:
        raise _refusal(error, given, name) from None


def _refusal(error: ValidationError, given: Any, name: str) -> Refused:
    faults = error.errors(include_url=False)
    # A misspelt field is both unknown and missing, and the unknown one is what the user typed.
    siblings = (f for f in faults if f["type"] in _UNKNOWN and f["loc"][:-1] == faults[0]["loc"][:-1])
    fault = next(siblings, faults[0])
    field, tagged = "", None
    for part in fault["loc"]:
        if isinstance(given, list) and isinstance(part, int):
            field, given = f"{field}[{part}]", given[part] if part < len(given) else None
        elif isinstance(given, Mapping) and given is not tagged and part == given.get("kind"):
            tagged = given  # pydantic puts a union member's tag in the path
        elif isinstance(given, Mapping):
            field, given = f"{field}.{str(part)[:40]}".lstrip("."), given.get(part)
    if fault["type"] == "missing":
        return Refused(f"{name} lacks the field {field}. Add it.")
    reason = _REASONS.get(fault["type"], fault["msg"]).removeprefix("Value error, ")[:500]
    return Refused(f"{f'{name}, field {field}' if field else name}: {reason}. Correct it and try again.")


def json_rows(text: str, name: str) -> list[tuple[str, Any]] | None:
    """The values of JSON Lines or of a list, each with its place. None if the text does not start as JSON."""
    text = unfenced(text)
    lines = ["" if line.startswith(("#", "//")) else line for line in text.split("\n")]  # without comments
    if all(line.lstrip()[:1] in ("", "{") for line in lines):
        text = "\n".join(lines)
    elif not re.match(r"\s*(\{|\[\s*[][{]|\[.*\]\s*\Z)", text):  # a title may start with a bracket
        return None
    values, end, line = [], 0, 1
    while following := _VALUE.search(text, end):
        line += text.count("\n", end, following.start())
        with _explained(name):
            value, end = _decoder(f"{name}, line {line},").raw_decode(text, following.start())
        values.append((f"line {line}", value))
        line += text.count("\n", following.start(), end)
    if len(dict(values)) == len(values) and not any(isinstance(value, list) for _, value in values):
        return values
    items = (item for _, value in values for item in (value if isinstance(value, list) else [value]))
    return [(f"item {number}", item) for number, item in enumerate(items, start=1)]


def parsed(text: str, name: str) -> object:
    if not text.strip():
        raise Refused(f"{name} is empty. Give one JSON object.")
    with _explained(name):
        return _decoder(name).decode(text)


def _decoder(name: str) -> json.JSONDecoder:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        # The parser would keep the last one, and so drop a query without a word.
        fields: dict[str, Any] = {}
        for key, value in pairs:
            if key in fields:
                raise Refused(f"{name} has the field {key[:40]!r} twice in one object. Keep one.")
            fields[key] = value
        return fields

    # Not strict, because people paste SQL of several lines between the quotes.
    return json.JSONDecoder(object_pairs_hook=without_repeats, strict=False)


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except json.JSONDecodeError as error:
        raise Refused(
            f"{name}, line {error.lineno}, column {error.colno}: not valid JSON ({error.msg}). Correct it there."
        ) from None
    except (RecursionError, ValueError):
        raise Refused(f"{name} is nested too deeply or holds a huge number. Give one plain JSON object.") from None
