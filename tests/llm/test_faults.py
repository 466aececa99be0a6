"""What providers really do, and what the user is told of it."""

import threading

import pytest

from clues_core import Unreachable, Workbench
from clues_core.errors import Cancelled
from clues_core.llm.client import Client, Retries
from clues_core.llm.conversation import Conversation
from clues_core.llm.endpoint import Endpoint
from clues_core.llm.requests import Request
from clues_core.llm.transport import Response
from clues_core.records import Message
from tests.scripted import Http, ScriptedEndpoint, refuses, says

REQUEST = Request("test", "scripted", (Message(role="user", text="Hello"),), 1, 2048)


@pytest.fixture
def talk():
    with ScriptedEndpoint() as endpoint:
        client = Client(Endpoint(endpoint.url), seconds=5, retries=2, concurrency=4)
        yield endpoint, client, lambda: Conversation(client, threading.Event()).ask(REQUEST)
        client.close()


@pytest.mark.parametrize(("needs", "limits"), [(3_000, [2048, 8192, 8192]), (9_000, [2048, 8192, 32768, 32768])])
def test_the_room_that_reasoning_needs_is_found_and_remembered(talk, needs, limits):
    endpoint, _, ask = talk
    endpoint.test = lambda request: "OK" if request.body["max_tokens"] > needs else says("<think>Hm", "length")
    assert [ask().reply, ask().reply] == ["OK", "OK"]
    assert [request.body["max_tokens"] for request in endpoint.requests] == limits


@pytest.mark.parametrize(
    ("header", "body", "seconds"),
    [("61", "", 61), ("", '{"details": [{"retryDelay": "22s"}]}', 22), ("", "Please try again in 1m5.2s.", 65.2)],
)
def test_a_wait_that_is_asked_for_is_kept_and_said(talk, header, body, seconds):
    class Clock(threading.Event):
        def wait(self, timeout=None):
            seen.append(timeout)

    seen = []
    Retries(talk[1]._transport, 2, Clock(), seen.append).wait(Response(429, body, header), "Busy.")
    assert seen == [f"Waiting {seconds:.0f} s, as the endpoint asks", seconds]


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (Http(400, {"error": {"message": "The response was filtered", "code": "content_filter"}}), "content filter"),
        (refuses(403, "This model requires moderation, and your input was flagged"), "content filter"),
        (refuses(401, "Unauthorized"), "none was sent"),
    ],
)
def test_a_refusal_is_named_as_what_it_is(talk, fault, words):
    endpoint, _, ask = talk
    endpoint.test = fault
    with pytest.raises(Unreachable, match=words):
        ask()
    assert len(endpoint.requests) == 1


def test_a_typed_key_is_not_called_a_variable(endpoint, workbench):
    endpoint.test = refuses(401, "No")
    with pytest.raises(Unreachable, match="typed into the Settings page") as raised:
        workbench.check_connection(api_key="typed-key-123")
    assert "OPENAI_API_KEY" not in str(raised.value)


def test_a_request_that_hangs_beside_answered_ones_is_not_sent_again(endpoint, ask):
    endpoint.sql = lambda request: Http(200, "{", trickle=True) if request.number == 1 else "SELECT 1"
    with pytest.raises(Unreachable, match="timed out"):
        ask("How many patients have asthma?", model_seconds=1)
    assert len(endpoint.received("sql")) == 3


def test_the_connection_test_can_be_cancelled(endpoint):
    cancel = threading.Event()
    endpoint.test = lambda _: [cancel.set(), Http(200, "{", trickle=True)][1]
    with Workbench() as workbench, pytest.raises(Cancelled):
        workbench.check_connection(cancel)
