"""Disambiguation in rounds, as in section 5.1 of the paper."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from clues_core.authors.model.meanings import TERMS, meanings_in
from clues_core.llm.conversation import Conversation, Unusable, object_schema
from clues_core.llm.requests import Request
from clues_core.llm.responses import storable
from clues_core.llm.templates import prompt
from clues_core.records import Notice, Round
from clues_core.settings import MAX_INTERPRETATIONS, MAX_TEXT

MOST_ROUNDS = 3
CLEAR = 0.1  # a score under this ends the rounds
_PROMPTS = "clues_core.authors.model"
_TEXTS = {"type": "array", "items": {"type": "string"}}
_SCHEMA = object_schema(
    "disambiguation", {"ambiguities": _TEXTS, "score": {"type": "number"}, "candidates": _TEXTS, **TERMS}
)


def disambiguate(
    conversation: Conversation,
    question: str,
    defaults: Mapping[str, str],
    *,
    settled: Sequence[str],
    model: str,
    limit: int,
    max_tokens: int,
    report: Callable[[int], None],
    meanwhile: Callable[[Sequence[str]], object],  # is given a round's candidates when another round follows
) -> tuple[list[Round], list[Notice]]:
    system = prompt(_PROMPTS, "interpret_system", "system", defaults=defaults, settled=settled, limit=limit)
    rounds: list[Round] = []
    text = question
    for number in range(1, MOST_ROUNDS + 1):
        report(number)
        if rounds:
            meanwhile(rounds[-1].candidates)
        messages = (system, prompt(_PROMPTS, "interpret", text=text))
        request = Request("interpret", model, messages, 0, max_tokens, _SCHEMA, f"round {number}")
        try:
            rounds.append(conversation.ask_json(request, partial(_round, text)))
        except Unusable as error:
            if rounds:
                message = f"Round {number} of disambiguation gave nothing usable ({error}), so the earlier ones stand."
                return rounds, [Notice(code="round-failed", message=message, note=True)]
            message = (
                f"The model proposed no usable interpretation ({error}). The question was taken as it stands, "
                "so its ambiguity was not measured. Add interpretations yourself, or use a stronger model."
            )
            return rounds, [Notice(code="ambiguity-not-measured", message=message)]
        if rounds[-1].score < CLEAR or _same(rounds[-1].candidates[0], text):
            break
        text = rounds[-1].candidates[0]
    if len(rivals(rounds, limit)) == 1 and rounds[0].score >= CLEAR and rounds[0].ambiguities:
        message = "The model found the question ambiguous but only one interpretation went on, so no rival was tried."
        return rounds, [Notice(code="ambiguity-not-measured", message=message, note=limit == 1)]
    return rounds, []


def rivals(rounds: Sequence[Round], limit: int) -> list[str]:
    """The refined favourite, then its rivals from the first round, the only one that read the question."""
    first, last = rounds[0], rounds[-1]
    favourite = last.text if len(rounds) > 1 and last.score < CLEAR else last.candidates[0]
    others = first.candidates[1:]
    if any(_same(favourite, other) for other in others):
        return list(first.candidates[:limit])
    return [favourite, *others][:limit]


def _round(text: str, reply: Any) -> Round:
    score = reply.get("score")
    if type(score) not in (int, float) or not 0 <= score <= 1:
        raise ValueError('"score" must be a number from 0 to 1')
    candidates = _texts(reply, "candidates")
    if not candidates and score >= CLEAR:
        raise ValueError('"candidates" is empty')
    return Round(
        text=text,
        ambiguities=_texts(reply, "ambiguities"),
        score=score,
        candidates=candidates or (text,),
        terms=meanings_in(reply),
    )


def _texts(reply: Any, field: str) -> tuple[str, ...]:
    items = reply.get(field)
    if not isinstance(items, list) or not all(isinstance(item, str) and len(item) <= MAX_TEXT for item in items):
        raise ValueError(f'"{field}" must be a list of short strings')
    texts: list[str] = []
    for item in items[: 2 * MAX_INTERPRETATIONS]:
        if any(map(str.isalnum, item)) and not any(_same(item, text) for text in texts):
            texts.append(storable(item).strip())
    return tuple(texts)


def _same(a: str, b: str) -> bool:
    return a.casefold().rstrip(" .?").split() == b.casefold().rstrip(" .?").split()
