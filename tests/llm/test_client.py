import threading

import pytest

from clues_core import Refused, Unreachable, Workbench
from tests.scripted import EVERYONE, Http, ScriptedEndpoint, refuses, says

KEY = "sk-test-0123456789abcdef"


def test_a_refused_temperature_is_left_out_recorded_and_remembered(endpoint, workbench):
    refusal = refuses(400, "Unsupported value: 'temperature' does not support 1.0 with this model.")
    endpoint.before = lambda request: refusal if "temperature" in request.body else None
    review = workbench.ask("Count.", ["Count."])
    assert review.status == "answered"
    assert review.run.model.temperature is None
    assert "refused temperature" in review.to_json()["model"]["adjustments"][0]
    endpoint.requests.clear()
    again = workbench.ask("Count.", ["Count."])
    assert len(endpoint.requests) == len(again.run.model.calls)
    assert again.run.model.adjustments == review.run.model.adjustments


def test_several_refusals_are_learnt_in_turn(endpoint, ask):
    def strict(request):
        if "max_tokens" in request.body:
            return refuses(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
        if request.body["messages"][0]["role"] == "system":
            return refuses(400, "Unsupported value: 'messages[0].role' does not support 'system' with this model.")
        return refuses(422, "Bad request") if "response_format" in request.body else None

    endpoint.before = strict
    run = ask(interpretations=["One", "Two"]).run
    assert all(sample.result for sample in run.samples.values())
    assert run.assessment.w_ii[0][1] == 0.1
    assert len(run.model.adjustments) == 4
    assert "max_completion_tokens" in endpoint.requests[-1].body


def test_a_refused_schema_falls_back_to_json_mode(endpoint, ask):
    refusal = refuses(400, "response_format json_schema is unavailable")
    endpoint.before = lambda r: refusal if r.body.get("response_format", {}).get("type") == "json_schema" else None
    assert len(ask(interpretations=[]).run.model.rounds) == 1
    assert [r.body["response_format"]["type"] for r in endpoint.received("interpret")] == ["json_schema", "json_object"]


@pytest.mark.parametrize(
    "fault",
    [
        refuses(429, "Slow down", Retry_After="0"),
        refuses(503, "Loading"),
        Http(502, "<html>Bad gateway</html>"),
        Http(200, {"choices": None}),
        Http(200, '"a plain string"'),
        says("SELECT COUNT(*) FROM death", "error"),
    ],
)
def test_a_passing_fault_is_retried_and_costs_no_sample(endpoint, ask, fault):
    endpoint.sql = lambda request: fault if request.number <= 3 else EVERYONE
    review = ask()
    assert review.answers[0].agreement == "3 of 3 queries agree"
    assert sum(call.requests for call in review.run.model.calls if call.purpose == "sql") == 6


@pytest.mark.parametrize(
    ("fault", "words", "requests"),
    [
        (refuses(401, f"Incorrect API key provided: {KEY}"), "OPENAI_API_KEY", 1),
        (refuses(403, f"Bearer {KEY} may not"), "OPENAI_API_KEY", 1),
        (refuses(404, "No such model"), "scripted", 1),
        (Http(429, {"error": {"message": "Pay", "code": "insufficient_quota"}}), "quota", 1),
        (refuses(429, "Come back tomorrow", Retry_After="86400"), "Wait", 1),
        (refuses(400, "The request exceeds the available context size"), "too long", 1),
        (Http(307, "", {"Location": "/elsewhere"}), "redirects", 1),
        (refuses(500, "Broken"), "HTTP 500", 5),
        (Http(200, "<html>Sign in</html>"), "without a completion", 5),
    ],
)
def test_an_outage_is_reported_as_that_and_makes_no_run(endpoint, fault, words, requests, tmp_path, caplog):
    endpoint.sql = fault
    with Workbench(api_key=KEY, samples=1) as workbench:
        with pytest.raises(Unreachable, match=words) as raised:
            workbench.ask("How many patients have asthma?", ["How many patients have asthma?"])
        assert workbench.runs() == []
        assert [job.state for job in workbench.jobs()] == ["failed"]
    assert len(endpoint.requests) == requests
    assert endpoint.requests[0].headers["authorization"] == f"Bearer {KEY}"
    assert KEY not in str(raised.value) + caplog.text
    assert not any(KEY.encode() in path.read_bytes() for path in (tmp_path / "home").rglob("*") if path.is_file())


def test_a_key_that_a_reply_echoes_is_not_kept(endpoint, ask):
    endpoint.sql = lambda request: f"You sent {request.headers['authorization']}.\n```sql\n{EVERYONE}\n```"
    review = ask(api_key=KEY, base_url=f"{endpoint.url}?key=secret-in-the-query")
    assert review.status == "answered"
    assert KEY not in review.model_dump_json()
    assert "secret-in-the-query" not in review.model_dump_json()


def test_a_server_that_is_gone_is_unreachable(ask):
    with ScriptedEndpoint() as gone:
        pass
    with pytest.raises(Unreachable, match="could not be reached"):
        ask(base_url=gone.url)


def test_a_reply_that_never_ends_times_out(endpoint, ask):
    endpoint.sql = Http(200, "{", trickle=True)
    with pytest.raises(Unreachable, match="CLUES_MODEL_SECONDS"):
        ask(model_seconds=0.3)


def test_a_wave_is_sent_at_once(endpoint, ask):
    everyone_here = threading.Barrier(11)  # nine samples, the judge and the definitions
    endpoint.before = lambda _: [everyone_here.wait(60), None][1]
    assert len(ask("Patients?", ["One", "Two", "Three"]).run.model.calls) == 11


def test_concurrency_is_bounded(endpoint, ask):
    endpoint.latency = 0.03
    ask(interpretations=["One", "Two", "Three"], concurrency=2)
    assert endpoint.most_at_once <= 2


def test_an_endpoint_that_takes_one_request_at_a_time_is_waited_for(endpoint, ask):
    taken, refused = threading.Lock(), threading.Semaphore(0)

    def one_at_a_time(request):
        if not taken.acquire(blocking=False):
            refused.release()
            return refuses(429, "Busy", Retry_After="0.3")
        refused.acquire(timeout=0.05)
        taken.release()
        return EVERYONE

    endpoint.sql = one_at_a_time
    assert ask(samples=8, model_retries=3).answers[0].agreeing == 8


@pytest.mark.parametrize("settings", [{"base_url": "ann:hunter2@127.0.0.1/v1"}, {"api_key": "hunter2\nx"}])
def test_a_malformed_address_or_key_is_refused_without_being_quoted(ask, settings):
    with pytest.raises(Refused, match="OPENAI_") as raised:
        ask(**settings)
    assert "hunter2" not in str(raised.value)


def test_the_connection_test_says_what_is_supported(endpoint, workbench):
    endpoint.before = lambda request: refuses(400, "No temperature") if "temperature" in request.body else None
    findings = {finding.feature: finding.supported for finding in workbench.check_connection()}
    assert [feature for feature, supported in findings.items() if not supported] == ["Temperature"]
    endpoint.test = "Hello"
    assert not next(f for f in workbench.check_connection() if f.feature == "JSON schema").supported
