"""An ATLAS cohort as an ordinary definition: what is read, what is refused, and what then works on it."""

import json

import pytest

from clues_core.authors.planner.author import planner_of
from clues_core.authors.planner.exporting import as_atlas, as_select
from clues_core.cohort.atlas import definition_in, read
from clues_core.cohort.describe import describe
from clues_core.cohort.describe.diagram import Days, bands_of
from clues_core.errors import Declined, Refused
from tests.cohort.atlas.made import DRUG, FEATURES, ILL, cohort, group, item, limit, near, offset, record, window

DIABETES, METFORMIN = 201826, 1503297
USERS = cohort(
    DRUG,
    sets=[[item(DIABETES), item(999_999_999)], [item(METFORMIN)]],
    rules=[group(near(ILL, -365, 0)), group(people=[{"Age": limit("gte", 60)}])],
    keep="First",
    EndStrategy=offset(30),
    CensorWindow={"StartDate": "2016-01-01"},
)


@pytest.mark.parametrize(
    "saved",
    [
        json.dumps({"id": 7, "name": "Users", "createdBy": None, "expression": USERS}).encode("utf-16"),
        {"name": "Users", "expression": json.loads(USERS)},
        "\ufeff" + json.dumps(json.loads(USERS) | {"Title": "Users", "AdditionalCriteria": None}, indent=1),
    ],
)
def test_a_cohort_is_read_however_it_was_saved(saved):
    found, bare = definition_in(saved), read(USERS)
    assert found.cohort.name == "Users"
    assert describe(found) == describe(bare) and found.concept_sets == bare.concept_sets


@pytest.mark.parametrize("feature", FEATURES)
def test_an_imported_definition_is_stored_and_read_back_whole(feature):
    definition = read(FEATURES[feature])
    assert definition_in(definition.model_dump_json()) == definition
    assert describe(definition).startswith("Conventions: those of ATLAS") and bands_of(definition)


@pytest.mark.parametrize(
    ("document", "named"),
    [
        (cohort(record("LocationRegion", 1)), r"CriteriaList\[0\].LocationRegion: .* does not support"),
        (cohort(record("DrugEra", 2, GapDays=limit("gt", 1))), "DrugEra.GapDays"),
        (cohort(record("ConditionOccurrence", 1, Frist=True)), "Frist"),
        (cohort(ILL, InclusionRulez=[{}]), "InclusionRulez"),
        (cohort(record("Measurement", 9)), "no set with the id 9"),
        (cohort(record("Measurement", 1, ValueAsNumber=limit("bt", 1))), "ValueAsNumber.Extent: it is missing"),
        (cohort(ILL, rules=[group(near(DRUG, distinct="REFILLS"))]), "REFILLS"),
        (cohort(ILL, EndStrategy=offset(-1)), "Offset: a negative number"),
        (cohort(), "no entry event"),
        ('{"items": []}', "a concept set, not a cohort"),
        ("CREATE TABLE #Codesets (codeset_id int);\nSELECT 1 INTO #qualified_events", "Export and JSON"),
    ],
)
def test_what_is_not_understood_is_refused_by_name(document, named):
    with pytest.raises(Refused, match=named):
        definition_in(document)


def test_an_end_window_that_does_not_say_so_reads_the_records_end():
    """So does the Java that ATLAS runs. The Python port reads the start, so it is no oracle here."""
    (rule,) = read(cohort(ILL, rules=[group(near(DRUG, EndWindow=window(0, 9)))])).cohort.rules
    assert [own.record_date for own in rule.criterion.events.windows if own.days] == ["end"]


def test_an_imported_cohort_gets_all_the_evidence(workbench):
    run = workbench.ask(definition=USERS).run
    (reading,) = run.interpretations
    ((patients, _),) = reading.samples[0].result.rows
    rows = workbench._context.database().warehouse.lookup(as_select(reading.definition, workbench._context.database()))
    assert patients == len(rows) > 10
    assert any("999999999" in notice.message and notice.note for notice in run.notices)
    assert "design-unchecked" not in [notice.code for notice in run.notices]
    assert Days(-365, 0) in [band.days for band in bands_of(reading.definition)]

    steps = workbench.evidence.funnel(run.id, 0).steps
    assert [step.label for step in steps[-3:-1]] == ["Rule A", "Rule B"]
    assert steps[-2].persons > steps[-1].persons == patients
    levers = {lever.key: lever for lever in workbench.evidence.impact(run.id, 0).levers}
    assert levers["prior_observation"].moves and "window_edge" in levers
    assert workbench.evidence.baseline(run.id, 0).rows[0].values[0] >= 60


def test_edited_words_never_lose_atlass_meaning(workbench):
    planner = planner_of(workbench._context.database())
    reading = planner.given(read(USERS))
    entry = next(line for line in reading.text.splitlines() if line.startswith("Entry"))
    with pytest.raises(Declined, match=r"ATLAS's meaning.*“Edit in the form”"):
        planner.reword(reading, f"{entry}\nMeasure: count patients.")


def test_a_set_that_finds_nothing_is_a_warning(workbench):
    notices = workbench.ask(definition=cohort(ILL)).run.notices
    assert [notice.note for notice in notices if notice.code == "empty-set"] == [False]


@pytest.mark.parametrize(
    ("question", "named"),
    [
        ("How many patients born in 1960 have asthma?", "a year of birth"),
        ("How many patients took metformin for at least 180 days?", "days of exposure"),
    ],
)
def test_what_atlas_cannot_express_is_refused_by_name(workbench, question, named):
    database = workbench._context.database()
    with pytest.raises(Declined, match=named):
        as_atlas(planner_of(database).read(question).definition, database)
