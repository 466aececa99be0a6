"""Takes a model through a given reply, and reads its likeliest alternatives at every token.

OpenAI's protocol has no such request, so this speaks llama.cpp's and vLLM's own. Nothing is ever estimated.
"""

import json
import math
import re
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from os.path import commonprefix
from typing import Any
from urllib.parse import urlsplit

from clues_core.errors import Cancelled, Refused, Unreachable
from clues_core.llm.client import Retries
from clues_core.llm.endpoint import OPENAI, Endpoint
from clues_core.llm.responses import advice_for, complaint_of, storable
from clues_core.llm.transport import Response, Transport
from clues_core.records.models import Message
from clues_core.sql.parsing import excerpt

TOP = 20
_AT_ONCE = 32  # tokens a request on llama.cpp, so that a long query shows progress and meets no time limit
_BUSY = (429, 502, 503, 504)
_NO_THINKING = {"chat_template_kwargs": {"enable_thinking": False}}  # else the SQL would stand in for the thoughts
_REMEDY = "Use a llama.cpp or vLLM server, or the local model, which “make local” installs and --local chooses."
_TOO_LONG = "The question and its SQL do not fit the model's context. Shorten them, or give the model a larger one."
_UNREADABLE = "The model's tokens do not spell this SQL, which may hold a control character. Remove it."


class Unscorable(Refused):
    """This one text cannot be scored, though others can."""


@dataclass(frozen=True)
class Step:
    start: int  # characters of the text; tokens that share a character each cover it
    end: int
    logprobs: tuple[float, ...]  # of the likeliest alternatives, in nats


class Forcer:
    def __init__(
        self, endpoint: Endpoint, model: str, cancel: threading.Event, *, seconds: float, retries: int
    ) -> None:
        endpoint.check()
        self.model = model  # becomes the server's own name for it, since llama.cpp ignores the one asked for
        self._asked, self._endpoint, self._cancel = model, endpoint, cancel
        self._seconds, self._retries = seconds, retries
        if urlsplit(endpoint.url).hostname == urlsplit(OPENAI).hostname:
            raise self._unable("it gives log-probabilities only for text that it writes itself")
        self._base = urlsplit(endpoint.url)._replace(query="", fragment="").geturl().rstrip("/").removesuffix("/v1")
        self._transport = Transport(endpoint, seconds)
        self._is_llama: bool | None = None

    def close(self) -> None:
        self._transport.close()

    def force(self, messages: Sequence[Message], lead: str, text: str, tick: Callable[[float], None]) -> list[Step]:
        """The steps of `text`, in a reply that starts with `lead`. `tick` hears the share that is done."""
        if self._is_llama is None:
            self._is_llama = self._recognise()
        chat = [{"role": message.role, "content": message.text} for message in messages]
        try:
            return (self._on_llama if self._is_llama else self._on_vllm)(chat, lead, text, tick)
        except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError):
            raise self._unable("its reply lacks the log-probabilities of the given text") from None

    def check(self) -> None:
        """Refuses an endpoint that cannot score."""
        self._is_llama = self._recognise()

    def _recognise(self) -> bool:
        """Both have /tokenize, in different shapes. The probe holds nothing of the user's."""
        response = self._send("/tokenize", {"content": "SELECT", "prompt": "SELECT", "with_pieces": True})
        if response.status in (401, 403) or (response.status == 404 and "model" in complaint_of(response.body)):
            self._check(response)
        try:
            reply = json.loads(response.body)
            if "max_model_len" in reply or "piece" in reply["tokens"][0]:
                return "max_model_len" not in reply
        except (ValueError, LookupError, TypeError, RecursionError):
            pass
        raise self._unable(
            f"it has neither llama.cpp's nor vLLM's /tokenize route (HTTP {response.status}), "
            "and a chat endpoint gives log-probabilities only for text that it writes itself"
        )

    def _on_llama(self, chat: object, lead: str, text: str, tick: Callable[[float], None]) -> list[Step]:
        """A grammar admits only the given tokens, and the probabilities are read before it applies."""
        opening = self._post("/apply-template", messages=chat, **_NO_THINKING)["prompt"]
        prompt = self._post("/tokenize", content=opening, add_special=True)["tokens"]
        tokens = self._post("/tokenize", content=lead + text, with_pieces=True, parse_special=False)["tokens"]
        ids, pieces = [token["id"] for token in tokens], [token["piece"] for token in tokens]
        ranges = _ranges([piece.encode() if isinstance(piece, str) else bytes(piece) for piece in pieces], text)
        first, found = len(ids) - len(ranges), list[tuple[float, ...]]()
        for start, end in _stretches(pieces, first):
            tick((start - first) / len(ranges))
            # The server loses a token that is part of a character. The alternatives at a place do not depend on
            # the token that is put there, so a plain one stands in for the last of a stretch.
            forced = [*ids[start : end - 1], ids[end - 1] if isinstance(pieces[end - 1], str) else ids[0]]
            reply = self._post(
                "/completion",
                prompt=prompt + ids[:start],
                grammar="root ::= " + " ".join(f"<[{id}]>" for id in forced),
                n_predict=len(forced),
                n_probs=TOP,
                post_sampling_probs=False,
                cache_prompt=True,
                temperature=0,
            )
            if reply.get("truncated"):
                raise Unscorable(_TOO_LONG)
            steps = reply["completion_probabilities"]
            if [step["id"] for step in steps] != forced:
                raise self._unable("it did not follow the given tokens, as an old llama.cpp does not")
            found += [self._top(one["logprob"] for one in step["top_logprobs"]) for step in steps]
            self._note_model(reply)
        return [Step(*where, logprobs) for where, logprobs in zip(ranges, found, strict=True)]

    def _on_vllm(self, chat: object, lead: str, text: str, tick: Callable[[float], None]) -> list[Step]:
        """The reply is sent as the end of a prompt, whose tokens vLLM scores in one pass."""
        tick(0)
        prompt = self._post("/tokenize", messages=chat, add_generation_prompt=True, **_NO_THINKING)["tokens"]
        ids = self._post("/tokenize", prompt=lead + text, add_special_tokens=False)["tokens"]
        reply = self._post("/v1/completions", prompt=prompt + ids, max_tokens=1, temperature=0, prompt_logprobs=TOP)
        steps = reply["choices"][0]["prompt_logprobs"][len(prompt) :]
        pieces = [step[str(id)].get("decoded_token") or "" for id, step in zip(ids, steps, strict=True)]
        if "".join(pieces).endswith(text) and all(pieces):
            ranges = _ranges([piece.encode() for piece in pieces], text)
        else:  # some releases give raw vocabulary entries, and nothing for a part of a character
            ranges = self._decoded_ranges(ids, text)
        self._note_model(reply)
        return [
            Step(*where, self._top(one["logprob"] for one in step.values()))
            for where, step in zip(ranges, steps[len(ids) - len(ranges) :], strict=True)
        ]

    def _decoded_ranges(self, ids: list[int], text: str) -> list[tuple[int, int]]:
        decoded = [self._post("/detokenize", tokens=ids[: n + 1])["prompt"] for n in range(len(ids))]
        if not (whole := decoded[-1]).endswith(text):
            raise Unscorable(_UNREADABLE)
        ranges, start, skipped = [], 0, len(whole) - len(text)
        for part in decoded:
            complete = len(commonprefix([part, whole]))  # noqa: RUF071
            end = min(len(whole), max(complete + (complete < len(part)), start + 1))
            if end > skipped:
                ranges.append((max(start - skipped, 0), end - skipped))
            start = complete
        return ranges

    def _top(self, logprobs: Iterable[float | None]) -> tuple[float, ...]:
        """vLLM adds the given token when it is not among the likeliest; JSON writes log 0 as null."""
        top = sorted((-math.inf if value is None else float(value) for value in logprobs), reverse=True)[:TOP]
        if len(top) < TOP:
            raise self._unable(f"it gave {len(top)} alternatives for a token, and the score needs {TOP}")
        if not (all(value <= 1e-6 for value in top) and 0 < sum(map(math.exp, top)) <= 1.01):
            raise self._unable("its figures are not log-probabilities; vLLM needs --logprobs-mode raw_logprobs")
        return tuple(top)

    def _note_model(self, reply: Any) -> None:
        if isinstance(name := reply.get("model"), str) and name:
            self.model = storable(re.split(r"[/\\]", name)[-1] if name.endswith(".gguf") else name)[:200]

    def _post(self, route: str, **body: Any) -> Any:
        response = self._send(route, body)
        self._check(response)
        return json.loads(response.body)

    def _send(self, route: str, body: dict[str, Any]) -> Response:
        subject = f"The model endpoint {self._endpoint.name}"
        retries = Retries(self._transport, self._retries, self._cancel)
        while not self._cancel.is_set():
            try:
                response = self._transport.post({"model": self._asked, **body}, self._cancel, self._base + route)
            except TimeoutError:
                raise Unreachable(
                    f"{subject} gave no answer for {self._seconds:g} s. Check it, or raise CLUES_MODEL_SECONDS."
                ) from None
            except ConnectionError as error:
                retries.wait(None, f"{subject} could not be reached ({self._quote(str(error))}).")
            else:
                if response.status not in _BUSY:
                    return response
                retries.wait(response, f"{subject} answered HTTP {response.status}.")
        raise Cancelled("Cancelled.")

    def _check(self, response: Response) -> None:
        if (status := response.status) == 200:
            return
        words = "" if status == 401 else self._quote(complaint_of(response.body))  # a 401 often quotes the key
        if status == 413 or (status == 400 and re.search(r"context|too long|model length", words, re.IGNORECASE)):
            raise Unscorable(_TOO_LONG)
        if status in (400, 422, 501) or (status in (404, 405) and "model" not in words):
            raise self._unable(f"it refused the request with HTTP {status} ({words})")
        advice = advice_for(status, response.body, self._asked, self._transport.endpoint) or "Check the server."
        said = f" ({words})" if words else ""
        raise Unreachable(f"The model endpoint {self._endpoint.name} answered HTTP {status}{said}. {advice}")

    def _unable(self, reason: str) -> Refused:
        return Refused(f"{self._endpoint.name} cannot score a given text: {reason}. {_REMEDY}")

    def _quote(self, text: str) -> str:
        return excerpt(storable(self._endpoint.redact(text)), 240)


def _ranges(pieces: Sequence[bytes], text: str) -> list[tuple[int, int]]:
    """The characters of each of the last pieces, which spell the text."""
    whole, wanted = b"".join(pieces), text.encode()
    if not whole.endswith(wanted) or not all(pieces):
        raise Unscorable(_UNREADABLE)
    character = [index for index, letter in enumerate(text) for _ in letter.encode()]
    ends = accumulate(map(len, pieces), initial=len(wanted) - len(whole))
    return [(character[max(start, 0)], character[end - 1] + 1) for start, end in pairwise(ends) if end > 0]


def _stretches(pieces: Sequence[object], start: int) -> Iterator[tuple[int, int]]:
    for end in range(start + 1, len(pieces) + 1):
        if end == len(pieces) or end - start == _AT_ONCE or not isinstance(pieces[end - 1], str):
            yield start, end
            start = end
