"""Being alive, ill or on a drug on a day is a state, and not a record of that day."""

import pytest

from clues_core.cohort.form import form_of
from tests.tiny import Patient, TinyDatabase


@pytest.fixture(scope="module")
def clinic(tmp_path_factory):
    patients = [
        Patient([("stroke", "2004-01-01"), ("death", "2005-03-01")]),
        Patient([("death", "2010-03-01"), ("aspirin", "2009-12-01", "2010-01-15"), ("asthma", "2003-01-01")]),
        Patient([("aspirin", "2009-01-01", "2009-02-01"), ("heparin", "2010-01-01", "2012-01-01")], born=2008),
        Patient([("asthma", "2016-01-01")], born=2015),
    ]
    database = TinyDatabase(tmp_path_factory.mktemp("day") / "clinic.duckdb", patients)
    yield database
    database.warehouse.close()


@pytest.mark.parametrize(
    ("words", "count"),
    [
        ("were alive on 1 January 2010", 2),
        ("were alive on 30 June 2010", 1),
        ("were alive throughout 2010", 1),
        ("were under 5 in 2010", 1),
        ("were dead on 1 January 2010", 1),
        ("died on 1 January 2010", 0),
        ("were on aspirin on 1 January 2010", 1),
        ("were taking aspirin as of 1 January 2010", 1),
        ("were prescribed aspirin on 1 January 2010", 0),
        ("had asthma on 1 January 2010", 1),
        ("had a stroke on 1 January 2010", 0),
        ("were diagnosed with asthma on 1 January 2010", 0),
    ],
)
def test_a_state_on_a_day(clinic, words, count):
    question = f"How many patients {words}?"
    assert clinic.rows(question)[0][0] == count
    reading = clinic.planner.read(question)
    assert clinic.planner.read(reading.text).definition == reading.definition


def test_each_group_persists_on_its_own_drug(clinic):
    question = "Compare one-year persistence between aspirin and heparin"
    alone = [[drug, *clinic.rows(f"One-year persistence of {drug}")[0]] for drug in ("aspirin", "heparin")]
    assert list(map(list, clinic.rows(question))) == alone
    assert [row[1] for row in alone] == [0, 100]
    reading = clinic.planner.read(question)
    assert clinic.planner.read(reading.text).definition == reading.definition


@pytest.fixture(scope="module")
def stopping(tmp_path_factory):
    early, late = ("2010-01-01", "2010-03-01"), ("2010-01-01", "2012-01-01")
    patients = [
        Patient([("aspirin", *early)]),
        Patient([("aspirin", *late), ("heparin", *early)]),  # stops heparin only
        Patient([("aspirin", *late)], observed=(("2000-01-01", "2010-02-01"),)),  # leaves before anyone stops
        Patient([("aspirin", *early), ("aspirin", "2010-05-01", "2012-01-01")]),  # a gap of two months
        Patient([("heparin", *late)]),
    ]
    database = TinyDatabase(tmp_path_factory.mktemp("stops") / "stops.duckdb", patients)
    yield database
    database.warehouse.close()


@pytest.mark.parametrize(
    ("question", "estimate", "percentages"),
    [
        ("Aspirin versus heparin: what proportion have stopped within a year?", "share", [100 * 2 / 4, 50]),
        ("Aspirin versus heparin: what proportion have stopped within a year?", "cumulative", [100 * 2 / 3, 50]),
        (
            "Compare 6-month discontinuation between aspirin and heparin initiators, using a 90-day gap",
            "cumulative",
            [100 * 1 / 3, 50],
        ),
    ],
)
def test_each_group_risks_stopping_its_own_drug(stopping, question, estimate, percentages):
    planner = stopping.planner
    reading = planner.decide(planner.read(question), "risk_estimate", estimate)
    assert reading.text.endswith("each group for its own drug.")
    assert planner.read(reading.text).definition == reading.definition
    assert [row[1] for row in stopping.rows(reading.text)] == pytest.approx(percentages)
    (kind,) = (c for part in form_of(reading.definition) for c in part.controls() if "survival" in (c.options or ()))
    assert kind.change("survival").measure.own_drug


@pytest.mark.parametrize(
    ("words", "plain"),
    [
        ("Asthma diagnoses in each month of 2010", "Asthma diagnoses in each month in 2010"),
        (
            "2-year risk of stroke after asthma, with death as a competing risk",
            "Cumulative incidence of stroke at 2 years after asthma",
        ),
        (
            "Incidence of stroke, counting recurrent episodes at least 30 days apart",
            "Event rate of stroke with a clean window of 29 days",
        ),
    ],
)
def test_wordings_of_a_protocol(clinic, words, plain):
    assert clinic.planner.read(words).definition == clinic.planner.read(plain).definition


def test_a_death_rate_needs_no_washout(clinic):
    assert "no-washout" not in [n.code for n in clinic.planner.read("Incidence of death").notices]
    assert "no-washout" in [n.code for n in clinic.planner.read("Incidence of asthma").notices]
