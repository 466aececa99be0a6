"""The keys by which work is recognised when it is given again, so that it resumes and is not done twice.

Each is a digest of JSON with named fields, so that a record can gain a field without changing any key. Settings count
only where they differ from their defaults, for the same reason.
"""

import hashlib
import json
from collections.abc import Container, Mapping, Sequence
from typing import NamedTuple

from clues_core.jobs import keys_v1
from clues_core.llm.conversation import Asked
from clues_core.records import ConceptSet, DataVersion
from clues_core.records.batches import QuestionList
from clues_core.records.named_cohorts import NamedCohort
from clues_core.records.vagueness import Pair
from clues_core.settings import Settings

# The settings that shape a batch's runs. Time limits, keys and the endpoint's address are left out,
# since they are what one changes to get past an outage.
_ALWAYS = {"interpretations", "samples", "model", "defaults"}
_WITH_MODEL = {"judge_model", "temperature", "disambiguate", "examples", "repairs", "judge", "answers",
               "disambiguation_model", "model_writes"}  # fmt: skip
_SECRET = {"api_key", "store", "home"}
_ID = 16  # characters


class Key(NamedTuple):
    """`stored in key` says whether a stored key stands for this work."""

    current: str
    v1: str | None  # None for work that version 1 could not have been given

    def among(self, stored: Container[str]) -> str:
        """The form to use: work that version 1 began goes on under its old key."""
        return self.v1 if self.v1 and self.v1 in stored else self.current


def reply(asked: Asked) -> Key:
    """The whole request is in the key, so that no run mixes the samples of two models or prompts."""
    request = asked.request
    current = _digest(
        endpoint=asked.endpoint,
        purpose=request.purpose,
        model=request.model,
        messages=[(message.role, message.text) for message in request.messages],
        temperature=float(request.temperature),
        max_tokens=request.max_tokens,
        schema=request.schema,
        label=request.label,
    )
    return Key(current, keys_v1.reply(asked))


def batch_setup(
    data: DataVersion,
    settings: Settings,
    defaults: Mapping[str, str],
    sets: Sequence[ConceptSet],
    cohorts: Sequence[NamedCohort] = (),
) -> Key:
    shaping = settings.model_dump(include=_ALWAYS | _WITH_MODEL if settings.model else _ALWAYS, exclude_defaults=True)
    meanings = {
        one.name: (one.domain, [(item.concept.id, item.descendants, item.excluded, item.mapped) for item in one.items])
        for one in sets
    }
    named = {"cohorts": {one.name: one.version for one in cohorts}} if cohorts else {}
    current = _digest(data=_data(data), settings=shaping, defaults=defaults, concept_sets=meanings, **named)[:_ID]
    known = shaping.keys() <= set(keys_v1.SETTINGS) and not cohorts
    return Key(current, keys_v1.batch_setup(data, settings, defaults, sets) if known else None)


def batch_run(setup: Key, label: str, question: str) -> Key:
    current = _digest(setup=setup.current, label=label, question=question)[:_ID]
    return Key(current, setup.v1 and keys_v1.short(setup.v1, label, question))


def batch(given: QuestionList, run_ids: Sequence[str]) -> Key:
    rows = [(question.row, id) for question, id in zip(given.questions, run_ids, strict=True)]
    return Key(_digest(rows=rows, notes=given.notes)[:_ID], keys_v1.short(rows, given.notes))


def proposal(run_id: str) -> Key:
    """Of the job in which a model interprets a batch's question."""
    return Key(_digest(proposal=run_id)[:_ID], keys_v1.short("proposal", run_id))


def evaluation(
    content: bytes | str, eta: float | None, limit: int | None, data: DataVersion | None, variants: Sequence[Settings]
) -> Key:
    file = hashlib.sha256(content.encode(errors="surrogatepass") if isinstance(content, str) else content).hexdigest()
    settings = [own.model_dump(exclude=_SECRET, exclude_defaults=True) for own in variants]
    current = _digest(file=file, eta=eta and float(eta), limit=limit, data=data and _data(data), settings=settings)
    known = all(own.keys() <= set(keys_v1.SETTINGS) for own in settings)
    return Key(current, keys_v1.evaluation(content, eta, limit, data, variants) if known else None)


def study(scorer: str, name: str, pairs: Sequence[Pair]) -> Key:
    rows = [(pair.clear, pair.vague, pair.sql, pair.spans, pair.context, pair.label, pair.given) for pair in pairs]
    return Key(_digest(scorer=scorer, name=name, pairs=rows), keys_v1.study(scorer, name, pairs))


def _data(data: DataVersion) -> tuple[str, str, str | None, str]:
    return data.name, data.fingerprint, data.last_date.isoformat() if data.last_date else None, data.stamp


def _digest(**fields: object) -> str:
    return hashlib.sha256(json.dumps(fields, sort_keys=True).encode()).hexdigest()
