"""The keys that stores of version 1 hold. They are only looked up, and this file must not follow the records.

Version 1 hashed Python's notation for whole records, so the fields that each had then are spelt out here.
"""

import hashlib
import json
from collections.abc import Mapping, Sequence

from clues_core.llm.conversation import Asked
from clues_core.records import ConceptSet, DataVersion
from clues_core.records.vagueness import Pair
from clues_core.settings import Settings

SETTINGS = (
    "database", "cdm_schema", "vocabulary_schema", "model", "min_cell", "patient_rows", "second_person", "spot_checks",
    "interpretations", "samples", "query_seconds", "max_rows", "defaults", "base_url", "judge_model", "temperature",
    "disambiguate", "examples", "repairs", "judge", "answers", "second_opinion", "concurrency", "model_seconds",
    "model_retries", "model_tokens", "vagueness_model",
)  # fmt: skip
_ALWAYS = ("interpretations", "samples", "model")
_WITH_MODEL = ("judge_model", "temperature", "disambiguate", "examples", "repairs", "judge", "answers")


class _Spelt:
    """Prints as the record printed then."""

    def __init__(self, name: str, fields: Mapping[str, object]) -> None:
        self._text = f"{name}({', '.join(f'{field}={value!r}' for field, value in fields.items())})"

    def __repr__(self) -> str:
        return self._text


def short(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def reply(asked: Asked) -> str:
    fields = _fields(asked.request, "purpose", "model", "messages", "temperature", "max_tokens", "schema", "label")
    fields["messages"] = tuple(_Spelt("Message", _fields(one, "role", "text")) for one in asked.request.messages)
    return _long(asked.endpoint, _Spelt("Request", fields))


def batch_setup(data: DataVersion, settings: Settings, defaults: Mapping[str, str], sets: Sequence[ConceptSet]) -> str:
    shaping = _fields(settings, *_ALWAYS, *(_WITH_MODEL if settings.model else ()))
    shaping["defaults"] = sorted(settings.defaults.items()), sorted(defaults.items())
    shaping["concept sets"] = sorted(map(_concept_set, sets))
    return short(data.name, data.fingerprint, str(data.last_date), sorted(shaping.items()))


def evaluation(
    content: bytes | str, eta: float | None, limit: int | None, data: DataVersion | None, variants: Sequence[Settings]
) -> str:
    names = ("name", "synthetic", "last_date", "vocabulary", "fingerprint", "sizes")
    version = data and _Spelt("DataVersion", _fields(data, *names))
    return _long(content, eta, limit, version, [_fields(own, *SETTINGS) for own in variants])


def study(scorer: str, name: str, pairs: Sequence[Pair]) -> str:
    names = ("clear", "vague", "sql", "spans", "spans_from", "context", "label", "notes", "given")
    return _long(scorer, name, [_Spelt("Pair", _fields(pair, *names)) for pair in pairs])


def _concept_set(one: ConceptSet) -> str:
    items = [
        {"concept": _fields(item.concept, "id", "name", "domain", "vocabulary", "code")}
        | _fields(item, "descendants", "excluded", "mapped")
        for item in one.items
    ]
    return json.dumps(_fields(one, "name", "domain") | {"items": items}, separators=(",", ":"), ensure_ascii=False)


def _fields(record: object, *names: str) -> dict[str, object]:
    return {name: getattr(record, name) for name in names}


def _long(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()
