import pytest

from clues_core import Refused, Workbench
from clues_core.authors.replay.library import vacancies
from clues_core.authors.replay.recording import recording_of
from clues_core.workbench.recorder import Recorder
from tests.scripted import ScriptedEndpoint, says

ASTHMA = "FROM condition_occurrence WHERE condition_concept_id IN (concept_set('condition', 'asthma'))"
REPLIES = [
    f"Here it is:\n```sql\nSELECT COUNT(DISTINCT person_id) {ASTHMA}\n```",
    f"SELECT COUNT(*) {ASTHMA}",
    "SELECT age FROM person",
    says(f"SELECT COUNT(*) {ASTHMA}", "length"),
]


def test_a_recording_keeps_every_reply_and_none_of_the_users_settings(monkeypatch, tmp_path):
    question, path = "How many patients have asthma?", tmp_path / "asthma.json"
    monkeypatch.setenv("OPENAI_API_KEY", "sk-private")
    monkeypatch.setenv("CLUES_DATABASE", str(tmp_path / "private.duckdb"))
    monkeypatch.setenv("CLUES_TEMPERATURE", "0")
    with ScriptedEndpoint() as endpoint, Recorder(interpretations=2, samples=4) as recorder:
        endpoint.sql = lambda request: REPLIES[min(request.number, 4) - 1]
        recording, regime = recorder.record(question, recorder.interpret(question), "small", endpoint.url)
    assert "sk-private" not in str([request.headers for request in endpoint.requests])
    assert (recording.model, recording.temperature) == ("small", 1)
    assert "127.0.0.1" not in recording.to_text() and "rows" not in recording.to_text()

    path.write_text(recording.to_text(), encoding="utf-8")
    with Workbench() as workbench:
        run = workbench.replay(path).run
    people, records, wrong, cut = run.samples.values()
    assert run.assessment.placement.regime == regime == "III"
    assert people.attempts[0].reply == REPLIES[0]
    assert 0 < people.result.rows[0][0] < records.result.rows[0][0]
    assert "age" in wrong.failure.message
    assert cut.failure.kind == "no-sql"


def test_a_replay_keeps_the_models_terms_and_its_definition(small_demo, tmp_path):
    question, path = "Tally whoever got a thinner.", tmp_path / "thinner.json"
    with ScriptedEndpoint() as endpoint, Workbench(model="small", base_url=endpoint.url) as workbench:
        endpoint.terms = {"terms": [{"words": "thinner", "domain": "drug", "names": ["warfarin"]}]}
        endpoint.define = {"definitions": [{"meaning": 1, "definition": "How many patients took aspirin?"}]}
        endpoint.sql = "SELECT COUNT(*) FROM drug_exposure WHERE drug_concept_id IN (concept_set('drug', 'thinner'))"
        live = workbench.ask(question, [question]).run
        path.write_text(recording_of(live).to_text(), encoding="utf-8")
        again = workbench.replay(path).run
    assert again.samples["1.1"].result.rows == live.samples["1.1"].result.rows
    assert again.notices == live.notices
    assert {"term-by-model", "planner-disagrees"} <= {notice.code for notice in again.notices}


def test_a_recording_is_never_overwritten(tmp_path):
    question = "How many patients have gout?"
    vacancies(tmp_path, [question])[question].write_text("{}")
    with pytest.raises(Refused, match=r"gout\.json would be overwritten"):
        vacancies(tmp_path, [question])
