import duckdb
import pytest

from clues_core.authors.model.errors import shareable
from clues_core.records import Failure
from tests.scripted import EVERYONE, Http, refuses, says

MARKER = "MARKER-7731"


def test_each_sample_is_a_request_of_its_own(endpoint, ask):
    endpoint.sql = lambda request: f"{EVERYONE} WHERE year_of_birth > {1940 + 10 * request.number}"
    review = ask()
    assert [(r.body["temperature"], "n" in r.body, "seed" in r.body) for r in endpoint.received("sql")] == [
        (1, False, False)
    ] * 3
    assert review.run.assessment.placement.regime == "III"
    assert review.answers[0].agreement == "No two of 3 queries agree"


def test_one_sample_is_never_called_stable(ask):
    review = ask(samples=1)
    assert (review.run.assessment.placement.regime, review.status) == (None, "needs-review")


def test_a_cut_off_reply_gets_more_room(endpoint, ask):
    whole = f"{EVERYONE} WHERE year_of_birth > 1980"
    endpoint.sql = lambda request: says(EVERYONE, "length") if request.body["max_tokens"] < 4000 else whole
    assert {sample.sql for sample in ask().run.samples.values()} == {whole}


@pytest.mark.parametrize("reason", ["length", "stop"])
def test_a_reply_that_stays_cut_off_is_never_run(endpoint, ask, reason):
    def spent(request):
        usage = {"prompt_tokens": 1, "completion_tokens": request.body["max_tokens"]}
        return Http(200, says(EVERYONE, reason).body | {"usage": usage})

    endpoint.sql = spent
    for sample in ask().run.samples.values():
        assert sample.result is None
        assert "cut off" in sample.failure.message
    assert len(endpoint.received("sql")) == 6


def test_prose_then_two_ctes_is_kept_whole(endpoint, ask):
    query = (
        "WITH old AS (\n  SELECT * FROM person WHERE year_of_birth < 1950\n),\n\n"
        "women AS (\n  SELECT * FROM old WHERE gender_concept_id = 8532\n)\n\nSELECT COUNT(*) FROM women"
    )
    endpoint.sql = reply = f"To select them, start with the old ones:\n\n{query}\n\nThis counts the women."
    sample = ask().sample("1.1")
    assert (sample.sql, sample.attempts[0].reply) == (query, reply)
    assert 0 < sample.result.rows[0][0] < 3_000


@pytest.mark.parametrize(
    "reply", ["There are 1,234 patients.", says(None), says(EVERYONE, "content_filter"), "\0\ud800"], ids=ascii
)
def test_a_reply_without_a_query_is_a_failed_sample(endpoint, ask, reply):
    endpoint.sql = lambda request: reply if request.number == 1 else EVERYONE
    review = ask()
    assert review.answers[0].agreement == "2 of 3 queries agree; 1 failed"
    assert review.run.assessment.placement.regime == "III"
    assert [s.failure.kind for s in review.run.samples.values() if s.result is None] == ["no-sql"]


def test_nine_samples_that_do_not_parse_have_no_regime(endpoint, ask):
    endpoint.sql = "```sql\nSELEC COUNT(* FROM\n```"
    review = ask(interpretations=["One", "Two", "Three"])
    assert (review.run.assessment.placement.regime, review.status) == (None, "needs-review")
    assert "generation failed" in review.verdict.headline
    assert [len(sample.attempts) for sample in review.run.samples.values()] == [3] * 9
    assert review.run.notices == ()


@pytest.mark.parametrize(
    ("first", "hint"),
    [
        ("SELECT COUNT(*) FROM persons", "Did you mean person"),
        ("SELECT COUNT(birth_year) FROM person", 'column "birth_year" not found'),
        ("SELECT 1; DROP TABLE person", "2 statements"),
        ("```sql\nSELECT COUNT(*) FROM death\n```\nOr:\n```sql\nSELECT 1 FROM person\n```", "2 different statements"),
    ],
)
def test_an_error_is_repaired_and_every_attempt_kept(endpoint, ask, first, hint):
    endpoint.sql, endpoint.repair = first, EVERYONE
    review = ask()
    failed, repaired = review.sample("1.1").attempts
    assert (failed.reply, bool(failed.failure), repaired.failure) == (first, True, None)
    assert hint in endpoint.received("repair")[0].last
    assert review.answers[0].table.rows == ((3_000,),)
    assert [notice.code for notice in review.run.notices] == ["repaired"]


def test_a_repair_is_guarded_too(endpoint, ask):
    endpoint.sql, endpoint.repair = "SELECT nothing FROM person", "DELETE FROM person"
    assert [attempt.failure.kind for attempt in ask().sample("1.1").attempts] == ["failed", "refused", "refused"]


def test_a_repair_that_does_not_fit_leaves_the_sample_failed(endpoint, ask):
    endpoint.sql, endpoint.repair = "SELECT nothing FROM person", refuses(400, "Exceeds the context size")
    assert "No repair was possible" in ask().sample("1.1").failure.message


@pytest.fixture
def marked(tmp_path):
    path = tmp_path / "marked.duckdb"
    with duckdb.connect(path) as connection:
        connection.execute(f"CREATE TABLE notes AS SELECT '{MARKER}' AS body FROM range(9)")
    return path


@pytest.mark.parametrize(
    "query",
    [
        "SELECT body, COUNT(*) FROM notes GROUP BY 1",
        "SELECT SUM(CAST(body AS INTEGER)) FROM notes",
        "SELECT MIN(strptime(body, '%Y')) FROM notes",
        "SELECT MIN(date_part(body, DATE '2020-01-01')) FROM notes",
        "SELECT COUNT(*) FROM notes WHERE regexp_matches('a', '(' || body)",
        "SELECT CAST('Binder Error: ' || body AS DATE) FROM notes",
    ],
)
def test_no_cell_reaches_the_model(endpoint, ask, marked, query):
    endpoint.sql = query
    review = ask(interpretations=["One", "Two"], database=marked, min_cell=0)
    assert MARKER in review.sample("1.1").model_dump_json()
    assert bool(endpoint.received("repair")) == bool(review.sample("1.1").failure)
    assert not any("7731" in request.text or "MARKER" in request.text for request in endpoint.requests)
    assert not review.run.model.sent_results


def test_a_value_in_an_error_about_the_text_is_blanked():
    message = f'Binder Error: "x" not found. Candidate bindings: "{MARKER}", "body"'
    failure = Failure(kind="failed", message=message, about="text")
    said = shareable(failure, "SELECT x FROM notes", {"notes": {"body": "VARCHAR"}})
    assert said == 'Binder Error: "x" not found. Candidate bindings: "…-…", "body"'


@pytest.mark.parametrize(
    ("about", "message", "kept"),
    [
        ("text", 'column "x" does not exist.', '"x" does not exist'),
        ("data", f'invalid input syntax for integer: "{MARKER}".', "casts"),
    ],
)
def test_a_servers_error_helps_a_repair_without_a_value(about, message, kept):
    said = shareable(Failure(kind="failed", message=message, about=about), "SELECT x FROM notes", {})
    assert kept in said and "7731" not in said


def test_the_run_shows_exactly_what_was_sent(endpoint, ask):
    use = ask(interpretations=["One", "Two"]).run.model
    recorded = ["\n".join(message.text for message in call.messages) for call in use.calls]
    assert sorted(recorded) == sorted(request.text for request in endpoint.requests)
    assert (use.endpoint, use.tokens) == (endpoint.url, (100 * len(use.calls), 10 * len(use.calls)))
    assert len({request.body["messages"][0]["content"] for request in endpoint.received("sql")}) == 1
