"""A question that the planner declines, reworded by the model for a person to accept."""

import re
from dataclasses import replace
from difflib import SequenceMatcher

from clues_core.authors.model.defaults import defaults_of
from clues_core.authors.model.defining import read, wording_in
from clues_core.authors.planner.author import planner_of
from clues_core.errors import Declined, Refused
from clues_core.llm.conversation import Conversation
from clues_core.llm.pool import model_name
from clues_core.llm.requests import Request
from clues_core.llm.templates import prompt
from clues_core.omop.database import Database
from clues_core.records import Message
from clues_core.records.models import Rewording
from clues_core.settings import Settings

_PROMPTS = "clues_core.authors.model"
_WORD = re.compile(r"\d+(?:[.,]\d+)*|[^\W\d_]+|[<>≤≥=%]+")


def reworded(question: str, conversation: Conversation, database: Database, settings: Settings) -> Rewording:
    if not database.is_omop:
        raise Refused("The planner needs an OMOP database, so no wording would help.")
    planner, model = planner_of(database), settings.disambiguation_model or model_name(settings)
    if planner.reads(question):
        raise Refused("The planner reads this question as it stands, so it needs no rewording.")
    defaults = defaults_of(database.team, database.version.last_date)
    messages = (
        prompt(_PROMPTS, "define_system", "system", defaults=defaults, meanings=()),
        prompt(_PROMPTS, "definition", question=question, interpretation=question),
    )
    request = Request("reword", model, messages, 0, settings.model_tokens)
    for _ in range(1 + settings.repairs):
        call = conversation.ask(request)
        text = wording_in(call) if call.ending == "stop" else ""
        if not isinstance(found := read(planner, text), str):
            dropped, added = _only_in(question, text), _only_in(text, question)
            changes = [_numbers("the question", question, text), _numbers("the new wording", text, question)]
            return Rewording(
                question=question, text=text, model=model, reading=found.text, dropped=dropped, added=added,
                numbers=" ".join(filter(None, changes)),
            )  # fmt: skip
        again = prompt(_PROMPTS, "redefine", error=found, interpretation=question)
        request = replace(request, messages=(*request.messages, Message(role="assistant", text=text or "…"), again))
    raise Declined(f"{model} found no wording that the planner reads. Of its last try: {found}")


def _only_in(text: str, other: str) -> tuple[tuple[int, int], ...]:
    """A word counts as kept only in the same order, so that two which changed places are marked too."""
    own = list(_WORD.finditer(text))
    words = [word[0].casefold() for word in own], [word.casefold() for word in _WORD.findall(other)]
    blocks = SequenceMatcher(None, *words, autojunk=False).get_matching_blocks()
    kept = {block.a + step for block in blocks for step in range(block.size)}
    spans: list[tuple[int, int]] = []
    for place, word in enumerate(own):
        if place not in kept:
            start = spans.pop()[0] if spans and place - 1 not in kept else word.start()
            spans.append((start, word.end()))
    return tuple(spans)


def _numbers(label: str, text: str, other: str) -> str:
    theirs = _WORD.findall(other)
    own = dict.fromkeys(word for word in _WORD.findall(text) if word[0].isdecimal() and word not in theirs)
    return f"Numbers only in {label}: {'; '.join(own)}." if own else ""
