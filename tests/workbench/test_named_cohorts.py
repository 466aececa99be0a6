import io
import json
import zipfile

import duckdb
import pytest

from clues_core import Conflict, Declined, NotFound, Refused, verify_package

PNEUMONIA, DIABETES = "How many patients have pneumonia?", "How many adults have type 2 diabetes?"


def count(workbench, question, **options):
    return workbench.ask(question, samples=1, **options).answers[0].table.rows[0][0]


def saved(workbench, question, name, **options):
    return workbench.cohorts.save(workbench.ask(question, samples=1).id, name, **options)


def first(workbench, question):
    return workbench.propose(question).interpretations[0]


@pytest.fixture
def desk(workbench):
    workbench.settings = workbench.settings.model_copy(update={"interpretations": 1})
    saved(workbench, PNEUMONIA, "bad lungs")
    return workbench


def test_a_name_counts_the_patients_of_the_question_that_it_came_from(desk, subtests):
    saved(desk, "How many women over 65 are there?", "older women")
    for by_name, in_full in {
        "How many patients are in bad lungs?": PNEUMONIA,
        'How big is the "Bad Lungs" cohort?': PNEUMONIA,
        "How many patients with asthma are not in bad lungs?": "How many patients have asthma but no pneumonia?",
        "How many of the bad lungs cohort are women?": "How many women have pneumonia?",
        "How many patients are in older women?": "How many women over 65 are there?",
        "How many patients entered bad lungs in 2018?": "How many patients had their first pneumonia in 2018?",
    }.items():
        with subtests.test(by_name):
            assert count(desk, by_name) == count(desk, in_full) != 0


def test_to_be_in_a_cohort_in_a_year_is_not_to_enter_it_then(desk, demo_database):
    with duckdb.connect(demo_database, read_only=True) as database:
        stays = database.execute(desk.cohorts.export("bad lungs", "sql").text).fetchall()
    present = {person for person, start, end in stays if start.year <= 2018 <= end.year}
    assert count(desk, "How many patients were in bad lungs in 2018?") == len(present)
    assert len(present) > len({person for person, start, _ in stays if start.year == 2018})


def test_a_name_is_a_group_an_outcome_and_part_of_a_follow_up(desk):
    saved(desk, DIABETES, "T2DM-adults")
    groups = desk.ask("How many patients are in bad lungs versus T2DM-adults?", samples=1).answers[0].table.rows
    assert groups == (("bad lungs", count(desk, PNEUMONIA)), ("T2DM-adults", count(desk, DIABETES)))
    rate = first(desk, "What is the incidence of bad lungs in T2DM-adults?").definition
    assert (rate.measure.events.topics[0].name, rate.cohort.entry.events[0].topics[0].name) == (
        "bad lungs",
        "T2DM-adults",
    )
    both = count(desk, "How many patients are in both bad lungs and T2DM-adults?")
    assert count(desk, "only those in bad lungs", after=desk.ask(DIABETES).id) == both


def test_a_cohort_keeps_its_own_concepts_beside_a_namesake(desk):
    own = desk.cohorts.definition("bad lungs")
    asthma = first(desk, "How many patients have asthma?").definition.concept_sets[0]
    desk.cohorts.import_json(own.replace(concept_sets=[own.concept_sets[0].replace(items=asthma.items)]), "wheezers")
    assert count(desk, "How many patients in wheezers have pneumonia?") == count(
        desk, "How many patients have asthma and pneumonia?"
    )
    assert not desk.ask("How many patients in wheezers have pneumonia?").cohort_changes


def test_a_name_that_is_also_a_term_is_flagged_and_leaves_longer_terms_alone(desk):
    saved(desk, PNEUMONIA, "diabetes")
    assert not first(desk, DIABETES).definition.cohorts
    saved(desk, PNEUMONIA, "asthma")
    assert not first(desk, "How many patients have a diagnosis of asthma?").definition.cohorts
    warnings = [n.message for n in first(desk, "How many patients have asthma?").notices if not n.note]
    assert "read as the saved cohort" in warnings[0]


def test_a_run_keeps_its_snapshot_and_says_when_the_cohort_has_changed(desk):
    run = desk.ask("How many patients are in bad lungs?")
    (old,) = desk.cohorts.saved()
    narrower = desk.ask("How many women are in bad lungs?")
    for seen in (None, "0000"):
        with pytest.raises(Conflict, match=old.version):
            desk.cohorts.save(narrower.id, "Bad lungs", replace=seen)
    assert not desk.review(run.id).cohort_changes
    new = desk.cohorts.save(narrower.id, "bad lungs", replace=old.version)
    assert "has changed since this run" in desk.review(run.id).to_json()["cohort_changes"][0]
    assert count(desk, "How many patients are in bad lungs?") == narrower.answers[0].table.rows[0][0]
    with pytest.raises(Conflict):
        desk.cohorts.delete("bad lungs", seen=old.version)
    desk.cohorts.delete("bad lungs", seen=new.version)
    assert desk.run(desk.decisions.revise(run.id).id).answers[0].table == run.answers[0].table
    with pytest.raises(Declined):
        desk.ask("How many patients are in bad lungs?")


def test_two_versions_are_compared_in_words_and_patients(desk):
    women = desk.ask("How many women have pneumonia?")
    found = desk.cohorts.compare("bad lungs", women.id)
    assert (found.removed, found.added) == ((), ("Rule: they are female.",))
    kept = women.answers[0].table.rows[0][0]
    assert (found.kept, found.lost, found.gained) == (kept, count(desk, PNEUMONIA) - kept, 0)
    own = desk.cohorts.definition("bad lungs")
    items = (
        *own.concept_sets[0].items,
        *first(desk, "How many patients have asthma?").definition.concept_sets[0].items,
    )
    wider = desk.cohorts.compare("bad lungs", own.replace(concept_sets=[own.concept_sets[0].replace(items=items)]))
    assert "gains asthma" in wider.concepts[0].lower()
    assert wider.gained == count(desk, "How many patients have asthma but no pneumonia?")
    desk.settings = desk.settings.model_copy(update={"min_cell": kept + 1})
    hidden = desk.cohorts.compare("bad lungs", women.id)
    assert not any(isinstance(cell, int) for cell in (hidden.kept, hidden.lost, hidden.gained))


def test_a_rate_stops_when_a_patient_leaves_the_cohort(desk):
    brief = "Entry: their earliest diagnosis of pneumonia.\nExit: 365 days after entry."
    saved(desk, brief, "first year")
    rate = "\nMeasure: give the incidence of diagnosis of asthma per 1,000 person-years after entry."
    assert (
        desk.ask('What is the incidence of asthma in "first year"?').answers[0].table
        == desk.ask(brief + rate).answers[0].table
    )


def test_exports_come_back_as_the_same_patients(desk):
    for form in ("atlas", "definition"):
        text = desk.cohorts.export("bad lungs", form).text
        desk.cohorts.import_json(b"\xef\xbb\xbf" + text.encode(), f"as {form}")
        assert count(desk, f'How many patients are in "as {form}"?') == count(desk, PNEUMONIA)
        assert count(desk, f"```json\n{text}```") == count(desk, PNEUMONIA)


def test_the_words_around_an_imported_cohort_can_be_edited(desk):
    desk.cohorts.import_json(desk.cohorts.export("bad lungs", "atlas").text, "[P] Lungs v2.1")
    draft = desk.propose("How many women are in [P] Lungs v2.1?")
    (before,) = draft.interpretations
    (after,) = desk.edit_interpretation(draft.id, 0, before.text.replace("female", "male")).interpretations
    assert after.definition.cohorts == before.definition.cohorts
    assert "they are male" in after.text


def test_the_zip_holds_the_cohort_and_says_why_a_file_is_absent(desk, tmp_path):
    run = desk.ask("How many women are in bad lungs?")
    desk.audit.export(run.id, tmp_path / "run.zip")
    with zipfile.ZipFile(io.BytesIO((tmp_path / "run.zip").read_bytes())) as packed:
        assert {"cohorts/1.sql", "cohorts/1.ohdsi.sql", "cohorts/1.json"} < set(packed.namelist())
        assert "1.atlas.json is absent. ATLAS cannot express" in packed.read("cohorts/notes.txt").decode()
        assert json.loads(packed.read("cohorts/1.json"))["cohorts"][0]["name"] == "bad lungs"
    assert not verify_package(tmp_path / "run.zip").changed


def test_what_has_no_single_cohort_or_no_usable_name_is_refused(desk, document):
    groups = desk.ask("How many patients have asthma versus pneumonia?")
    with pytest.raises(Refused, match="Name one"):
        desk.cohorts.save(groups.id, "either")
    desk.cohorts.save(groups.id, "second", group=groups.run.interpretations[0].definition.groups[1].name)
    assert desk.cohorts.compare("bad lungs", "second").lost == 0
    with pytest.raises(Refused, match="no definition"):
        desk.cohorts.save(desk.assess(document(["SELECT COUNT(*) FROM person"])).id, "everybody")
    for name in ("", "2020", 'a "b"', "x" * 81):
        with pytest.raises(Refused, match="name"):
            desk.cohorts.import_json(desk.cohorts.definition("bad lungs"), name)
    with pytest.raises(NotFound, match="neither a run nor a named cohort"):
        desk.cohorts.export("good lungs", "sql")


def test_a_batch_runs_afresh_once_a_cohort_has_changed(desk):
    given = desk.batches.read(b"How many patients are in bad lungs?", name="list.txt")
    before = desk.batches.run(given)
    saved(desk, DIABETES, "bad lungs", replace=desk.cohorts.saved()[0].version)
    assert desk.batches.run(given).items[0].run_id != before.items[0].run_id


def test_the_planner_answers_for_a_model_which_cannot_see_the_cohort(endpoint, workbench):
    entry = {"events": [{"topics": [{"domain": "visit", "name": "inpatient"}]}]}
    workbench.cohorts.import_json({"cohort": {"entry": entry}}, "the admitted")
    assert workbench.ask("How many patients are in the admitted?").run.author == "planner"


def test_a_topic_that_has_lost_its_name_is_flagged(desk):
    given = desk.cohorts.definition("bad lungs").model_dump(mode="json")
    del given["cohort"]["entry"]["events"][0]["topics"][0]["name"]
    assert "unused-set" in [notice.code for notice in desk.ask(definition=given).run.notices if not notice.note]
