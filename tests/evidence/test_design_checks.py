import json
import zipfile

import duckdb
import pytest
from typer.testing import CliRunner

from clues_core import Workbench
from clues_core.cli.main import app
from clues_core.errors import QueryFailed, Refused
from clues_core.evidence.design import checks
from clues_core.evidence.design.measuring import Results
from clues_core.records import Definition
from clues_core.warehouse import DuckWarehouse
from tests.tiny import Patient, TinyDatabase

KIDNEY, ASPIRIN = ("kidney disease", "2010-01-01"), ("aspirin", "2010-01-01")
LEAVES, JOINS = (("2000-01-01", "2010-02-01"),), (("2009-12-01", "2020-12-31"),)
STROKE = ("stroke", "2010-07-01")
ENTRY = "Entry: their earliest diagnosis of kidney disease.\n"
SHARE = ENTRY + "Measure: give the percentage who have a diagnosis of stroke 0 to 365 days after entry."
NEW = "Count patients who have a first diagnosis of kidney disease in 2010."
SURVIVAL = (
    ENTRY
    + "Rule: they have a prescription of aspirin.\nMeasure: give the Kaplan-Meier survival at 730 days after entry."
)
UNTREATED = SURVIVAL.replace("have a prescription", "have no prescription")
EARLIER = (
    "Entry: their earliest prescription of aspirin.\n"
    "Measure: give the percentage who have a diagnosis of hypertension after entry."
)
ABSENT = ENTRY + "Rule: they have no diagnosis of stroke 0 to 365 days after entry.\nMeasure: count patients."
TREATED = ENTRY + "Rule: they have a prescription of aspirin after entry.\nMeasure: count patients."
ON_ASPIRIN = ABSENT.replace("diagnosis of kidney disease", "prescription of aspirin")
COUNT = ENTRY + "Measure: count patients."
KEEP_FIRST = "Keep: each patient's first entry that meets the rules."
MEAN = "What is the mean value of hba1c?"


def some(number, *records, **traits):
    return [Patient(list(records), **traits)] * number


def lab(value):
    return "hba1c", "2010-01-01", value


@pytest.fixture
def bench(tmp_path):
    opened = []

    def on(patients, change="", **settings):
        path = tmp_path / f"{len(opened)}.duckdb"
        TinyDatabase(path, patients).warehouse.close()
        if change:
            with duckdb.connect(path) as connection:
                connection.execute(change)
        opened.append(Workbench(database=str(path), **settings))
        return opened[-1]

    yield on
    for workbench in opened:
        workbench.close()


def run_definition(workbench, text):
    """As from a file, so that no rule of the reader has a part in it."""
    return workbench.ask(definition=workbench.propose(text).interpretations[0].definition.model_dump_json())


LATE_ASPIRIN = ("aspirin", "2011-06-01")
# The check, the definition, sound patients, those who bring the flaw, and the figure before and after mending.
CASES = [
    ("follow-up", SHARE, some(10, KIDNEY, STROKE) + some(10, KIDNEY), some(20, KIDNEY, observed=LEAVES), 25, 50),
    ("immortal-time", SURVIVAL, some(10, KIDNEY, ASPIRIN) + some(1, ("death", "2012-06-01")),
     some(10, KIDNEY, LATE_ASPIRIN, ("death", "2012-06-01"), observed=(("2000-01-01", "2012-06-01"),)), 100, 50),
    ("immortal-time", UNTREATED, some(1, ASPIRIN) + some(10, KIDNEY) + some(10, KIDNEY, ("death", "2010-06-01")),
     some(20, KIDNEY, ("aspirin", "2015-01-01")), 50, 75),
    ("history", NEW, some(20, KIDNEY), some(10, KIDNEY, observed=JOINS), 30, 20),
    ("earlier-cases", EARLIER, some(10, ASPIRIN, ("hypertension", "2012-01-01")) + some(10, ASPIRIN),
     some(20, ASPIRIN, ("hypertension", "2005-01-01"), ("hypertension", "2012-01-01")), 75, 50),
    ("absence", ABSENT, some(20, KIDNEY) + some(5, KIDNEY, STROKE), some(10, KIDNEY, observed=LEAVES), 30, 20),
    ("same-day", TREATED, some(20, KIDNEY, LATE_ASPIRIN), some(10, KIDNEY, ASPIRIN), 20, 30),
    ("index-day", ON_ASPIRIN, some(10, ASPIRIN, STROKE) + some(10, ASPIRIN),
     some(20, ASPIRIN, ("stroke", "2010-01-01")), 10, 30),
    ("dirty-records", COUNT, some(20, KIDNEY), some(10, (*KIDNEY, "2009-01-01")), 30, 20),
    ("dirty-records", COUNT, some(20, KIDNEY), some(10, KIDNEY, ("death", "2008-01-01")), 30, 20),
    ("dirty-records", MEAN, some(30, lab(6.0)), some(5, lab(999.0)) + some(5, lab(-1.0)), 129.25, 6),
]  # fmt: skip


@pytest.mark.sweep(4)
@pytest.mark.parametrize(("check", "text", "sound", "flawed", "before", "after"), CASES, ids=[c[0] for c in CASES])
def test_a_check_speaks_only_on_flawed_data_and_its_mend_gives_its_figure(
    bench, check, text, sound, flawed, before, after
):
    quiet = run_definition(bench(sound), text)
    assert not quiet.run.flaws
    assert not [notice for notice in quiet.run.notices if notice.code.startswith("design")]

    workbench = bench(sound + flawed)
    review = run_definition(workbench, text)
    (found,) = review.to_json()["design_checks"]
    assert (found["check"], review.status) == (check, "needs-review")
    assert (found["figure"], found["changed_figure"]) == pytest.approx((before, after))
    assert found["title"].lower() in review.verdict.headline
    assert found["title"] in workbench.queue.waiting()[0].reason

    child = workbench.run(workbench.mend(review.id, 0).id)
    assert child.run.interpretations[0].definition == Definition(**found["definition"])
    assert child.answers[0].table.rows[0][0] == pytest.approx(after)
    assert (child.run.parent, child.run.flaws) == (review.id, ())


def test_the_mend_for_dirty_records_reads_back(bench):
    workbench = bench(some(35, lab(6.0)) + some(5, lab(999.0)))
    (flaw,) = run_definition(workbench, MEAN).run.flaws
    assert (flaw.shift.before.cells, flaw.shift.after.cells) == ((130.125,), (6,))
    text = workbench.ask(definition=flaw.mended).run.interpretations[0].text
    assert workbench.propose(text).interpretations[0].definition == flaw.mended


def test_an_outcome_on_the_index_day_is_not_lost_by_censoring(bench):
    patients = some(10, KIDNEY, ("stroke", "2010-01-01")) + some(10, KIDNEY) + some(20, KIDNEY, observed=LEAVES)
    (flaw,) = run_definition(bench(patients), SHARE).run.flaws
    assert (flaw.shift.before.cells, flaw.shift.after.cells) == ((25,), (50,))


def test_groups_are_held_to_their_standardised_ratio(bench):
    def patients(drug, old, young):
        """Half of the old have a stroke, and a fifth of the young, whichever drug they take."""
        start = drug, "2010-01-01"
        return [
            *some(old // 2, start, STROKE, born=1930), *some(old // 2, start, born=1930),
            *some(young // 5, start, STROKE, born=1980), *some(4 * young // 5, start, born=1980),
        ]  # fmt: skip

    question = "What percentage had a stroke within 1 year in users of aspirin versus users of heparin?"
    assert not run_definition(bench(patients("aspirin", 50, 50) + patients("heparin", 50, 50)), question).run.flaws
    workbench = bench(patients("aspirin", 80, 20) + patients("heparin", 20, 80))
    review = run_definition(workbench, question)
    (found,) = review.to_json()["design_checks"]
    assert (found["check"], found["figure"], found["changed_figure"]) == ("group-ages", pytest.approx(44 / 26, 1e-3), 1)
    child = workbench.run(workbench.mend(review.id, 0).id)
    assert "age_group" in child.answers[0].table.columns and not child.run.flaws


def test_the_later_treated_are_untreated_until_then(bench):
    """Aspirin does nothing here: in each year, a tenth have a stroke. It starts after a year without one."""
    text = (
        f"Group “treated”:\n{ENTRY}Rule: they have a prescription of aspirin.\n"
        f"Group “untreated”:\n{ENTRY}Rule: they have no prescription of aspirin.\n"
        "All groups:\nMeasure: give the incidence of diagnosis of stroke per 1,000 person-years after entry."
    )
    seen = {"observed": (("2000-01-01", "2011-12-31"),)}
    start, second = ("aspirin", "2011-01-01"), ("stroke", "2011-12-31")
    workbench = bench(
        some(20, KIDNEY, ("stroke", "2010-12-31"), **seen)
        + some(81, KIDNEY, **seen) + some(9, KIDNEY, second, **seen)
        + some(81, KIDNEY, start, **seen) + some(9, KIDNEY, start, second, **seen)
    )  # fmt: skip
    review = run_definition(workbench, text)
    assert [row[1] for row in review.answers[0].table.rows] == pytest.approx([50, 145], rel=0.02)
    (flaw,) = review.run.flaws
    assert flaw.check == "immortal-time" and "last criterion" in flaw.remedy and "not yet treated" in flaw.remedy
    child = workbench.run(workbench.mend(review.id, 0).id)
    assert [row[1] for row in child.answers[0].table.rows] == pytest.approx([100, 100], rel=0.02)
    assert not child.run.flaws


def test_an_acute_outcome_can_recur(bench):
    twice = some(
        20, ASPIRIN, ("hypertension", "2005-01-01", "2005-01-09"), ("hypertension", "2012-01-01", "2012-01-09")
    )
    assert not run_definition(bench(twice + some(20, ASPIRIN)), EARLIER).run.flaws


def test_an_acute_outcome_costs_no_query_for_earlier_cases(bench, monkeypatch):
    workbench = bench(some(20, ASPIRIN, ("hypertension", "2012-01-01", "2012-01-09")) + some(20, ASPIRIN))
    asked, real = [], Results.of
    monkeypatch.setattr(Results, "of", lambda self, definition: asked.append(definition) or real(self, definition))
    run = run_definition(workbench, EARLIER).run
    assert set(asked) <= {run.interpretations[0].definition}


@pytest.mark.parametrize(
    ("question", "derived"),
    [
        ("What percentage of patients with hypertension had chronic kidney disease within 5 years?", True),
        ("What percentage of women over 60 who took metformin had hypertension within 2 years after it?", True),
        ("What percentage of patients who started metformin are female?", True),
        (EARLIER, True),
        (EARLIER.replace("their earliest", "every").replace("\n", f"\n{KEEP_FIRST}\n"), False),
    ],
)
def test_those_whom_a_mend_drops_are_as_a_query_counts_them(workbench, monkeypatch, question, derived):
    workbench.settings = workbench.settings.model_copy(update={"material_change": 0.0})
    tables, real = [], checks._dropped
    monkeypatch.setattr(checks, "_dropped", lambda *given: tables.append(real(*given)) or tables[-1])
    found = run_definition(workbench, question).to_json()["design_checks"]
    assert tables and any(tables) == derived
    monkeypatch.setattr(checks, "_dropped", lambda *_: None)
    counted = run_definition(workbench, question).to_json()["design_checks"]
    assert [flaw["beside"] for flaw in found] == [flaw["beside"] for flaw in counted]


def test_what_is_material_is_a_setting_and_a_small_difference_is_masked(bench):
    patients = some(97, KIDNEY) + some(3, KIDNEY, observed=JOINS)
    assert not run_definition(bench(patients), NEW).run.flaws
    review = run_definition(bench(patients, material_change=0.02), NEW)
    (found,) = review.to_json()["design_checks"]
    assert (found["figure"], found["changed_figure"], found["beside"][0]["values"]) == (100, "masked", ["<5", 100])
    assert "goes from 100 patients to a masked value" in review.run.notices[0].message
    assert "97" not in review.run.flaws[0].model_dump_json() + review.run.notices[0].message


def test_a_check_that_cannot_run_says_so(bench, monkeypatch):
    workbench = bench(some(20, KIDNEY), "DELETE FROM observation_period")
    (notice,) = [n for n in run_definition(workbench, NEW).run.notices if n.code == "design-unchecked"]
    assert "Too little history" in notice.message and "observation_period" in notice.message

    def lookup(self, query, real=DuckWarehouse.lookup):
        if "365" in query.sql():
            raise QueryFailed("a patient's cell")
        return real(self, query)

    workbench = bench(some(20, KIDNEY))
    monkeypatch.setattr(DuckWarehouse, "lookup", lookup)
    review = run_definition(workbench, NEW)
    assert (review.status, review.answers[0].table.rows) == ("needs-review", ((20,),))
    assert "could not run" in review.run.notices[0].message and "cell" not in review.run.notices[0].message


def test_the_command_and_the_export_give_both_figures_and_the_mend(bench, tmp_path, monkeypatch):
    workbench = bench(some(20, KIDNEY) + some(10, KIDNEY, observed=JOINS))
    review = run_definition(workbench, NEW)
    monkeypatch.setenv("CLUES_DATABASE", workbench.settings.database)
    workbench.audit.export(review.id, tmp_path / "run.zip")
    with zipfile.ZipFile(tmp_path / "run.zip") as package:
        assert "from 30 to 20 patients" in package.read("report.html").decode()
        assert Definition(**json.loads(package.read("definitions/1-mended-history.json"))) == review.run.flaws[0].mended
    printed = CliRunner().invoke(app, ["show", review.id]).stdout
    assert "10 of 30 patients lack 365 days" in printed and f"clues rerun {review.id} --mend 1" in printed
    printed = CliRunner().invoke(app, ["rerun", review.id, "--mend", "1", "--json"]).stdout
    assert json.loads(printed)["interpretations"][0]["samples"][0]["rows"] == [[20]]
    with pytest.raises(Refused, match="no flaw 2"):
        workbench.mend(review.id, 1)


def test_an_open_decision_without_a_place_is_named_only_if_it_moves_the_answer(bench):
    question, adults = "How many patients over 18 have asthma?", some(20, ("asthma", "2010-01-01"))
    assert not bench(adults, interpretations=1).ask(question).run.untried

    grown = some(10, ("asthma", "2001-01-01"), ("asthma", "2015-01-01"), born=1990)
    workbench = bench(adults + grown, interpretations=1)
    review = workbench.ask(question)
    (found,) = review.to_json()["open_decisions"]
    assert (found["key"], found["figure"], found["changed_figure"]) == ("age_at", 20, 30)
    assert "Age on which date?" in review.verdict.headline and review.status == "needs-clarification"
    assert workbench.run(workbench.evidence.choose(review.id, 0, "age_at", "any").id).status == "answered"


def test_readings_with_one_answer_ask_for_no_choice(bench):
    review = bench(some(20, ("asthma", "2010-01-01"))).ask("How many patients over 18 have asthma?")
    assert len(review.answers) > 1 and review.status == "answered"
    assert "same answer" in review.verdict.headline and "Choose" not in review.verdict.next_step


@pytest.mark.parametrize(
    ("question", "unmeant"),
    [
        ("How many children have asthma?", "end"),
        ("How many patients over 65 had an appendectomy?", "end"),
        ("What percentage of patients over 65 with asthma had a stroke within 1 year after their asthma?", "any"),
    ],
)
def test_the_places_go_to_readings_that_somebody_could_mean(bench, question, unmeant):
    patients = some(20, ("asthma", "2010-01-01"), ("appendectomy", "2010-01-01"), STROKE)
    readings = bench(patients, interpretations=10).propose(question).interpretations
    assert ("age_at", unmeant) not in [(d.key, d.value) for reading in readings for d in reading.decisions]


def test_the_examples_on_public_data(public_data):
    with Workbench(database=str(public_data / "eunomia")) as workbench:
        (found,) = workbench.ask("What are the most common drugs after osteoarthritis?").to_json()["design_checks"]
    assert (found["check"], found["row"], found["changed_figure"]) == ("same-day", "celecoxib", 1844)
