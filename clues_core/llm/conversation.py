"""The calls of one run. Each reply is saved as it arrives, so a resumed run pays only for what is missing."""

import json
import re
import threading
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from clues_core.errors import Unreachable
from clues_core.llm.requests import Request
from clues_core.llm.responses import Rejected
from clues_core.records.models import Call, Message

if TYPE_CHECKING:
    from clues_core.llm.client import Client

T = TypeVar("T")

_MORE_ROOM = 4
_MOST_BRACES = 200


class Asked(NamedTuple):
    endpoint: str
    request: Request


# The text saved for a request or for a named step, made and saved if there is none.
Memo = Callable[[Asked | str, Callable[[], str]], str]


class Unusable(Exception):
    """The model answered twice, and neither reply was what was asked for."""


class Conversation:
    def __init__(self, client: "Client", cancel: threading.Event, memo: Memo | None = None) -> None:
        self.endpoint = client.endpoint
        self.cancel = cancel
        self.memo: Memo = memo or (lambda _, make: make())
        self.calls: list[Call] = []
        self.say: Callable[[str], None] = lambda _: None  # hears of a long wait
        self._client = client
        self._outage: Unreachable | None = None

    def ask(self, request: Request) -> Call:
        """A reply that was cut off is asked for with more room, and once more if it all went on reasoning."""
        learnt = self._client.room
        had, call = learnt.get(request.model, 0), self._once(request)
        for room in (request.max_tokens * _MORE_ROOM, request.max_tokens * _MORE_ROOM**2):
            answering = room > request.max_tokens * _MORE_ROOM and without_thinking(call.reply).strip()
            if call.ending != "length" or answering:
                break
            if room > had and (call := self._once(replace(request, max_tokens=room))).ending == "stop":
                learnt[request.model] = max(room, learnt.get(request.model, 0))
        return call

    def ask_json(self, request: Request, read: Callable[[Any], T]) -> T:
        """`read` raises ValueError for JSON that will not do. The model hears why, and has one more try."""
        for _ in range(2):
            call = self.ask(request)
            if call.ending != "stop":
                raise Unusable("the reply was cut off" if call.ending == "length" else "the reply was withheld")
            try:
                return read(json_in(call.reply))
            except ValueError as error:
                fault = str(error)
            again = Message(role="user", text=f"That cannot be used: {fault}. Reply with the JSON object only.")
            said = Message(role="assistant", text=call.reply.strip() or "(nothing)")
            request = replace(request, messages=(*request.messages, said, again))
        raise Unusable(fault)

    def _once(self, request: Request) -> Call:
        def complete() -> str:
            if self._outage:
                raise Unreachable(str(self._outage))
            try:
                return self._client.complete(request, self.cancel, self.say).model_dump_json()
            except Unreachable as error:
                if not isinstance(error, Rejected):
                    self._outage = error  # calls under way may finish, but no more are started
                raise

        call = Call.model_validate_json(self.memo(Asked(self.endpoint.name, request), complete))
        self.calls.append(call)
        return call


def without_thinking(reply: str) -> str:
    """Reasoning models may put their drafts before the answer. Some servers drop the opening tag."""
    answer = re.split(r"</(?:think|thinking|reasoning)>", reply)[-1]
    return re.split(r"<(?:think|thinking|reasoning)>", answer)[0]


def object_schema(title: str, properties: Mapping[str, Any]) -> dict[str, Any]:
    """In the subset of JSON Schema that strict mode takes."""
    shape = {"properties": dict(properties), "required": list(properties), "additionalProperties": False}
    return {"title": title, "type": "object", **shape}


def json_in(reply: str) -> Any:
    """The last JSON object in a reply, which may be fenced or chatty."""
    text, found, end = without_thinking(reply), None, 0
    for _ in range(_MOST_BRACES):
        if (start := text.find("{", end)) < 0:
            break
        try:
            found, end = json.JSONDecoder(strict=False).raw_decode(text, start)
        except (ValueError, RecursionError):
            end = start + 1
    if found is None:
        raise ValueError("the reply holds no JSON object")
    return found
