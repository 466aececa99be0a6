"""Definitions in a model's words. The planner reads them, and writes their SQL."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from clues_core.authors.planner.planner import Planner
from clues_core.errors import Declined, QueryFailed, Refused
from clues_core.llm.conversation import Conversation, json_in, object_schema, without_thinking
from clues_core.llm.requests import Request
from clues_core.llm.responses import Rejected, storable
from clues_core.llm.templates import prompt
from clues_core.records import Attempt, Call, Failure, Interpretation, Message, Sample
from clues_core.settings import MAX_QUESTION

_PROMPTS = "clues_core.authors.model"
_ITEM = object_schema("definition", {"meaning": {"type": "integer"}, "definition": {"type": "string"}})
_SCHEMA = object_schema("definitions", {"definitions": {"type": "array", "items": _ITEM}})
_SQL = re.compile(r"(?is)\bselect\b.*\bfrom\b")
_UNFINISHED = {"length": "The reply was cut off. Raise CLUES_MODEL_TOKENS.", "filtered": "The reply was withheld."}


def stated(conversation: Conversation, request: Request, question: str, texts: Mapping[int, str]) -> dict[int, str]:
    """Definitions of the numbered interpretations. It is asked once, as the run can do without them."""
    ask = prompt(_PROMPTS, "define", question=question, texts=texts)
    try:
        call = conversation.ask(replace(request, messages=(*request.messages, ask), schema=_SCHEMA))
    except Rejected:
        return {}
    return definitions_in(call)


def definitions_in(call: Call) -> dict[int, str]:
    try:
        items: Any = json_in(call.reply).get("definitions") if call.ending == "stop" else None
    except ValueError:
        return {}
    return {
        item["meaning"]: storable(item["definition"]).strip()
        for item in (items if isinstance(items, list) else ())
        if isinstance(item, dict) and type(item.get("meaning")) is int and isinstance(item.get("definition"), str)
    }


def wording_in(call: Call) -> str:
    text = without_thinking(call.reply).strip()
    fenced = re.findall(r"```\w*\n(.*?)```", text, re.DOTALL)
    return re.sub(r"(?i)^definition:", "", fenced[0] if len(fenced) == 1 else text).strip()


def read(planner: Planner, wording: str) -> Interpretation | str:
    """The planner's reading, or why there is none in words that may go to the model: they hold no count."""
    # SQL is near enough to English to be read, and then not as SQL means it.
    if not wording or len(wording) > MAX_QUESTION or _SQL.search(wording):
        return "The reply holds no definition."
    try:
        return planner.read(wording)
    except Declined as refusal:
        words, near = "; ".join(refusal.words), "; ".join(one.name for one in refusal.candidates)
        unread = f"These words were not understood: {words}." if words else "It does not follow the patterns."
        return unread + (near and f" Near terms: {near}.")
    except (Refused, QueryFailed):
        return "It cannot be answered on this database."


@dataclass(frozen=True)
class Definer:
    """Draws samples of which the model writes no SQL."""

    conversation: Conversation
    execute: Callable[[Sample], Sample]
    planner: Planner
    repairs: int
    readings: dict[str, Interpretation] = field(default_factory=dict)  # by the sample's label

    def sample(self, request: Request, interpretation: str) -> Sample:
        attempts: list[Attempt] = []
        call = self.conversation.ask(request)
        while True:
            found = read(self.planner, wording_in(call)) if call.ending == "stop" else _UNFINISHED[call.ending]
            if not isinstance(found, str):
                self.readings[request.label] = found
                sample = self.execute(self.planner.write(found, 1)[0])
                last = Attempt(reply=call.reply, sql=sample.sql, failure=sample.failure)
                return sample.replace(attempts=(*attempts, last))
            failure = Failure(kind="no-sql", message=f"The definition was not read. {found}")
            attempts.append(Attempt(reply=call.reply, failure=failure))
            if call.ending != "stop" or not wording_in(call) or len(attempts) > self.repairs:
                break
            turn = (
                Message(role="assistant", text=wording_in(call)),
                prompt(_PROMPTS, "redefine", error=found, interpretation=interpretation),
            )
            request = replace(request, purpose="repair", messages=(*request.messages, *turn))
            try:
                call = self.conversation.ask(request)
            except Rejected:
                break  # the longer prompt may not fit
        return Sample(sql="", failure=failure, attempts=tuple(attempts))
