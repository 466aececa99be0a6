"""The Workbench and the command, against scripted servers."""

import json
import math
import threading

import pytest
from typer.testing import CliRunner

from clues_core import Workbench
from clues_core.cli.main import app
from clues_core.errors import Refused, Unreachable
from tests.scripted import Http, refuses
from tests.vagueness.servers import PAIR, RATIO, SQL, Llama, Vllm, jsonl

SAME = {**PAIR, "vague": "DESC ages over 65"}


@pytest.fixture(params=[Llama, Vllm])
def server(request, endpoint):
    return request.param(endpoint)


def scored(workbench, *rows):
    return workbench.vagueness.run(workbench.vagueness.add_file(jsonl(*rows)))


def command(*arguments):
    return CliRunner().invoke(app, ["vagueness", *map(str, arguments)], catch_exceptions=False).stdout


def test_both_servers_give_the_known_entropies(server, workbench):
    found = scored(workbench, PAIR, SAME)
    vague, same = found.scores
    assert [
        SQL[token.start : token.end].strip() for token in found.traces[0].tokens if token.end - token.start > 1
    ] == [word for word in SQL.split() if word != ">"]
    assert (vague.ratio, vague.clear_entropy, same.ratio) == pytest.approx((RATIO, 2 * math.log(2), 1))
    assert vague.unmasked_ratio == pytest.approx(1 + 3 / len(found.traces[0].tokens))
    assert [span.share for span in vague.spans] == pytest.approx([0.6, 0.4])
    # The clear question is the same in both, so the model reads it once.
    assert sum("messages" in body for _, body in server.asked) == 3


@pytest.mark.parametrize("raw_entries", [False, True])
def test_spans_stay_in_place_after_split_characters_and_long_queries(server, workbench, raw_entries):
    server.raw_entries = raw_entries
    sql = "SELECT 'Sjögren 日本', " + "a, " * 20 + SQL.removeprefix("SELECT ")
    found = scored(workbench, {**PAIR, "sql": sql})
    tokens = found.traces[0].tokens
    assert found.scores[0].ratio == pytest.approx(RATIO)
    assert [sql[token.start : token.end] for token in tokens if token.vague > token.clear] == [" 65", " DESC"]
    assert [sql[token.start : token.end] for token in tokens].count("日") == 3


def test_only_the_twenty_likeliest_count(server, workbench):
    server.alternatives = 25
    server._logprobs = lambda before, id: [-math.log(25)] * 25
    (found,) = scored(workbench, PAIR).scores
    assert (found.clear_entropy, found.covered) == pytest.approx((2 * 0.8 * math.log(25), 0.8))


def test_a_pair_that_is_too_long_fails_alone(server, workbench):
    server.context = 150
    found = scored(workbench, {**PAIR, "context": "word " * 200}, PAIR)
    assert "do not fit" in found.traces[0].error and found.scores[0].ratio is None
    assert (found.spread.pairs, found.spread.mean) == (1, pytest.approx(RATIO)) and "1 of 2" in found.notes[0]


def test_a_chat_endpoint_says_why_not_and_is_sent_nothing_of_the_users(endpoint, workbench):
    sent = []
    endpoint.route = lambda path, body: sent.append(body) or refuses(404, "Not Found")
    with pytest.raises(Refused, match=r"cannot score a given text: .*only for text that it writes itself.*--local"):
        scored(workbench, PAIR)
    assert len(sent) == 1 and "age" not in json.dumps(sent).lower() and not endpoint.requests


def test_without_a_model_nothing_is_estimated(workbench):
    with pytest.raises(Refused, match="no model is named"):
        scored(workbench, PAIR)


@pytest.mark.parametrize(
    ("logprobs", "message"), [([-1.0] * 5, "the score needs 20"), ([3.0] * 20, "not log-probabilities")]
)
def test_unfit_figures_are_refused(server, workbench, logprobs, message):
    server._logprobs = lambda before, id: logprobs
    with pytest.raises(Refused, match=message):
        scored(workbench, PAIR)


@pytest.mark.parametrize(
    ("reply", "error", "message"),
    [
        (Http(200, "<html>"), Refused, "lacks the log-probabilities"),
        (Http(200, {"choices": [{"text": "x"}]}), Refused, "lacks the log-probabilities"),
        (refuses(400, "logprobs are off"), Refused, "logprobs are off"),
        (refuses(401, "bad key"), Unreachable, "needs a key"),
        (refuses(503, "loading"), Unreachable, "HTTP 503"),
    ],
)
def test_a_bad_reply_gives_no_score(server, workbench, reply, error, message):
    server.before = lambda path, body: reply if "completion" in path else None
    with pytest.raises(error, match=message):
        scored(workbench, PAIR)


def test_a_server_that_ignores_the_grammar_is_refused(endpoint, workbench):
    server = Llama(endpoint)
    server.before = lambda path, body: "grammar" in body and server.completion({**body, "grammar": "<[0]>"})
    with pytest.raises(Refused, match="did not follow the given tokens"):
        scored(workbench, PAIR)


def test_a_file_resumes_after_an_outage_and_a_changed_model_is_noted(either_store, endpoint, workbench):
    server = Llama(endpoint)
    server.before = lambda path, body: refuses(500, "down") if "DESC ages" in json.dumps(body) else None
    with pytest.raises(Unreachable):
        scored(workbench, PAIR, SAME)
    (study,) = workbench.vagueness.newest()
    assert (study.done, "down" in study.problem) == (1, True)
    with Workbench(model="another") as other, pytest.raises(Refused, match="do not mix"):
        other.vagueness.run(study.id)
    server.before, server.asked, server.name = lambda *_: None, [], "/models/new.gguf"
    found = scored(workbench, PAIR, SAME)
    assert found.study.id == study.id and found.study.finished and "the old" not in json.dumps(server.asked)
    assert "changed its model (scripted, new.gguf)" in found.notes[0]


def test_background_work_can_be_cancelled(endpoint, workbench):
    server, reached, scoring = Llama(endpoint), threading.Event(), workbench.vagueness
    server.before = lambda *_: reached.set() or Http(200, trickle=True)
    id = scoring.start(scoring.add_pair(PAIR))
    task = scoring.task(id)
    assert reached.wait(60)
    scoring.cancel(id)
    task.wait(60)
    assert not scoring.task(id) and "stopped" in scoring.findings(id).study.problem


def test_a_runs_question_is_scored_where_its_interpretations_differ(endpoint, workbench):
    Llama(endpoint)
    query = "SELECT COUNT(*) FROM person WHERE year_of_birth < {}".format
    readings = [{"text": f"Born before {year}", "sql": [query(year)]} for year in (1950, 1940)]
    with Workbench(model=None, judge=False) as plain:
        run = plain.assess({"question": "How many are old?", "interpretations": readings})
        child = plain.run(plain.refine(run.id, 1).id)
    for id, number in ((run.id, 2), (child.id, 1)):
        (item,) = json.loads(command("--run", id, "--interpretation", number, "--json"))["items"]
        assert (item["clear"], item["vague"], item["spans_from"]) == ("Born before 1940", "How many are old?", "diff")
        assert ([span["text"] for span in item["spans"]], item["ratio"]) == (["1940"], pytest.approx(3))
    assert workbench.vagueness.of_run(run.id, 1) and not workbench.vagueness.of_run(run.id, 0)
    with pytest.raises(Refused, match="no interpretation 3"):
        workbench.vagueness.add_run(run.id, 2)


@pytest.mark.parametrize("name", ["kept.jsonl", "kept.csv"])
def test_the_command_exports_by_score_what_it_can_read_again(endpoint, tmp_path, name):
    server, file, kept = Llama(endpoint), tmp_path / "pairs.jsonl", tmp_path / name
    file.write_text(jsonl({**PAIR, "sql": f"-- old\n{SQL}", "ticket": "T-1"}, SAME))
    printed = json.loads(command(file, "--json"))
    assert [item["ratio"] for item in printed["items"]] == pytest.approx([RATIO, 1])
    assert "20 likeliest" in printed["notes"][0]
    server.asked.clear()
    assert "1 of 2 pairs are within the range" in command("--saved", printed["id"], "--min", 2, "--to", kept)
    assert not server.asked and "T-1" in kept.read_text()
    assert json.loads(command(kept, "--json"))["items"] == printed["items"][:1]
    with pytest.raises(Refused, match="exists already"):
        command(file, "--to", kept)
