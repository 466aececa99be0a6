"""A request carried through to a completion: bounded, retried, and adapted to what the endpoint refuses."""

import random
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from clues_core.errors import Cancelled, Unreachable
from clues_core.llm.endpoint import OPENAI, Endpoint
from clues_core.llm.requests import Quirk, Request, body_of, in_force, messages_of, remedy
from clues_core.llm.responses import Rejected, advice_for, complaint_of, completion_of, delay_of, is_filtered
from clues_core.llm.transport import Response, Transport
from clues_core.records.models import Call
from clues_core.sql.parsing import excerpt

FIRST_PAUSE = 0.5  # seconds; each later one is twice as long
_LONGEST_PAUSE = 30
_LONGEST_WAIT = 300  # that an endpoint may ask for
_WORTH_SAYING = 2
_MOST_REQUESTS = 30
_REFUSALS = (400, 413, 415, 422)


@dataclass
class Retries:
    """The pauses between the tries of one request."""

    transport: Transport
    most: int
    cancel: threading.Event
    say: Callable[[str], None] = lambda _: None
    sent: int = 1
    failures: int = 0

    def __post_init__(self) -> None:
        self._answered = self.transport.last_answer

    def wait(self, response: Response | None, trouble: str) -> None:
        """Returns when it is time for the next try. Raises Unreachable if there is to be none."""
        # An endpoint that is busy with our other requests is not down, so that wait costs no retry.
        queueing = response and response.status in (429, 503) and self.transport.last_answer > self._answered
        self._answered = self.transport.last_answer
        self.failures += not (queueing and self.failures and self.sent < _MOST_REQUESTS)
        # Spread out, so that requests that were refused together do not return together.
        pause = min(FIRST_PAUSE * 2.0 ** (self.failures - 1), _LONGEST_PAUSE) * random.uniform(0.75, 1.25)
        asked = delay_of(response.retry_after, response.body) if response else 0
        if asked > _LONGEST_WAIT:
            raise Unreachable(f"{trouble} Wait {asked / 60:,.0f} minutes, as it asks, and try again.")
        if self.failures > self.most:
            tries = f"It was tried {self.sent} times. " if self.failures > 1 else ""
            busy = response and response.status == 429
            check = f"Check {self.transport.endpoint.url_name} and the server."
            advice = "Wait, or lower CLUES_CONCURRENCY." if busy else check
            raise Unreachable(f"{trouble} {tries}{advice}")
        if (pause := max(pause, asked)) >= _WORTH_SAYING:
            self.say(f"Waiting {pause:.0f} s, {'as the endpoint asks' if pause == asked else 'then trying again'}")
        if self.cancel.wait(pause):
            raise Cancelled("The run was cancelled.")
        self.sent += 1


class Client:
    """Safe to share between threads and runs, which then share its bound and what it has learnt."""

    def __init__(self, endpoint: Endpoint, *, seconds: float, retries: int, concurrency: int) -> None:
        endpoint.check()
        if endpoint.url == OPENAI and not endpoint.key:
            raise Unreachable(
                "A model is named, but there is no key and no endpoint. "
                "Enter either on the Settings page, or set OPENAI_API_KEY for OpenAI or OPENAI_BASE_URL for another."
            )
        self.endpoint = endpoint
        self._seconds, self._retries = seconds, retries
        self._transport = Transport(endpoint, seconds)
        self._slots = threading.Semaphore(concurrency)
        self._quirks: dict[str, frozenset[Quirk]] = {}
        self.room: dict[str, int] = {}  # by model: the limit under which a reply that had been cut off came whole

    def complete(self, request: Request, cancel: threading.Event, say: Callable[[str], None] = lambda _: None) -> Call:
        """Raises Unreachable for anything but a completion, so that an outage never looks like a bad sample."""
        with self._slot(cancel):
            room = max(request.max_tokens, self.room.get(request.model, 0))
            return self._complete(replace(request, max_tokens=room), cancel, say)

    def close(self) -> None:
        self._transport.close()

    @contextmanager
    def _slot(self, cancel: threading.Event) -> Iterator[None]:
        while not cancel.is_set():
            if self._slots.acquire(timeout=0.05):
                try:
                    yield
                finally:
                    self._slots.release()
                return
        raise Cancelled("The run was cancelled.")

    def _complete(self, request: Request, cancel: threading.Event, say: Callable[[str], None]) -> Call:
        started, quirks = time.monotonic(), frozenset[Quirk]()
        retries = Retries(self._transport, self._retries, cancel, say)
        while True:
            quirks |= self._quirks.get(request.model, frozenset())
            response, trouble = self._exchange(request, quirks, cancel)
            if response and response.status == 200 and (done := completion_of(response.body)):
                # Learnt only now, when the change is known to have helped.
                self._quirks[request.model] = self._quirks.get(request.model, frozenset()) | quirks
                # Not every endpoint admits that it stopped at the limit.
                spent = Quirk.NO_LIMIT not in quirks and done.output_tokens == request.max_tokens
                return Call(
                    purpose=request.purpose,
                    label=request.label,
                    model=request.model,
                    endpoint=self.endpoint.name,
                    messages=messages_of(request, quirks),
                    reply=self.endpoint.redact(done.text),
                    ending="length" if spent else done.ending,
                    temperature=None if Quirk.NO_TEMPERATURE in quirks else request.temperature,
                    adjustments=in_force(request, quirks),
                    requests=retries.sent,
                    input_tokens=done.input_tokens,
                    output_tokens=done.output_tokens,
                    seconds=time.monotonic() - started,
                )
            if response and (quirk := self._diagnose(request, quirks, response, trouble)):
                quirks |= {quirk}
                retries.sent += 1
            else:
                retries.wait(response, trouble)

    def _exchange(
        self, request: Request, quirks: frozenset[Quirk], cancel: threading.Event
    ) -> tuple[Response | None, str]:
        """The response, and a sentence for the user should it be no good."""
        subject = f"The model endpoint {self.endpoint.name}"
        try:
            response = self._transport.post(body_of(request, quirks), cancel)
        except ConnectionError as error:
            return None, f"{subject} could not be reached ({self._quote(str(error))})."
        except TimeoutError:
            trouble = f"{subject} timed out: it gave no answer for {self._seconds:g} s."
            raise Unreachable(f"{trouble} Check the server, or raise CLUES_MODEL_SECONDS.") from None
        # A 401 often quotes part of the key.
        words = "" if response.status == 401 else self._quote(complaint_of(response.body))
        outcome = "without a completion" if response.status == 200 else f"HTTP {response.status}"
        return response, f"{subject} answered {outcome}{f' ({words})' if words else ''}."

    def _diagnose(self, request: Request, quirks: frozenset[Quirk], response: Response, trouble: str) -> Quirk | None:
        """What to leave out, or None to try again as it is. Raises where neither can help."""
        status = response.status
        # Some local servers report a bad parameter as their own fault.
        if status in (*_REFUSALS, 500, 501) and not is_filtered(status, response.body):
            quirk = remedy(request, quirks, complaint_of(response.body), guess=status in _REFUSALS)
            if quirk:
                return quirk
        if status != 200 and (advice := advice_for(status, response.body, request.model, self.endpoint)):
            raise (Rejected if status in _REFUSALS else Unreachable)(f"{trouble} {advice}")
        return None

    def _quote(self, text: str) -> str:
        return excerpt(self.endpoint.redact(text), 240)
