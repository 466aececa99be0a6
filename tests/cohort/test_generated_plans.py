"""Generated plans are described, parsed back, compiled and run, and must count whom the reference counts."""

import random
from datetime import date, timedelta

import pytest
from clues_core.cohort.compile.folded import can_fold
from clues_core.evidence.together import run_together
from hypothesis import given, settings
from hypothesis import strategies as st

from clues_core.cohort.compile import compile_plan
from clues_core.cohort.describe import Describer
from clues_core.cohort.plan import Plan
from clues_core.errors import Declined
from clues_core.records import definition as p
from tests.cohort.reference import meets
from tests.tiny import CONCEPTS, Patient, TinyDatabase

NAMES = ["stroke", "asthma", "childhood asthma", "heparin", "aspirin", "aspirin 81 mg tablet"]


def random_patient(rng):
    # Distinct, close dates, so that window edges are hit and "first" has no ties.
    starts = [date(2009, 12, 1) + timedelta(n) for n in rng.sample(range(70), rng.randint(0, 7))]
    records = [(rng.choice(NAMES), start, start + timedelta(rng.randint(0, 20))) for start in starts]
    opened = date(2009, 11, 1) + timedelta(rng.randint(0, 60))
    return Patient(records, rng.randint(1988, 1994), rng.choice([8532, 8507, 0]), observed=((opened, "2020-12-31"),))


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    rng = random.Random(7)
    patients = [random_patient(rng) for _ in range(80)]
    return patients, TinyDatabase(tmp_path_factory.mktemp("generated") / "tiny.duckdb", patients)


def topics(names):
    one = st.sampled_from(names).map(lambda name: p.Topic(CONCEPTS[name][1], name))
    return st.lists(one, min_size=1, max_size=2, unique=True).map(tuple)


def ranges(low, high):
    n = st.integers(low, high)
    return n.map(p.Range) | n.map(lambda x: p.Range(None, x)) | st.tuples(n, n).map(lambda t: p.Range(*sorted(t)))


windows = st.one_of(
    st.integers(0, 20).map(p.Range),
    st.integers(-20, 0).map(lambda n: p.Range(None, n)),
    st.integers(1, 20).flatmap(
        lambda n: st.sampled_from([p.Range(0, n), p.Range(1, n), p.Range(-n, 0), p.Range(-n, n)])
    ),
)
periods = st.sampled_from(
    [p.Period(date(2010, 1, 1)), p.Period(None, date(2009, 12, 20)), p.Period(date(2010, 1, 5), date(2010, 1, 25))]
)
anchors = st.builds(
    p.Anchor, st.builds(p.Events, topics(NAMES), period=st.none() | periods), st.sampled_from(["first", "any", "last"])
)
windows = st.builds(p.Window, anchors, windows) | st.builds(
    p.Window, anchors, st.none(), st.sampled_from(["inside", "covers", "overlaps"])
)
events = st.builds(
    p.Events,
    topics(NAMES),
    first=st.booleans(),
    period=st.none() | periods,
    ages=st.lists(ranges(16, 21), max_size=1).map(tuple),
    windows=st.lists(windows, max_size=2, unique=True).map(tuple),
)
leaves = st.one_of(
    st.builds(p.Has, events, st.sampled_from([p.Range(1), p.Range(2), p.Range(1, 2)])),
    st.builds(p.Has, events, st.sampled_from([p.Range(2), p.Range(3)]), within=st.integers(1, 30)),
    st.builds(p.Exposed, st.builds(p.Events, topics(NAMES[3:])), st.integers(1, 30), st.just(False)),
    st.builds(p.Age, st.lists(ranges(16, 30), min_size=1, max_size=2).map(tuple), anchors | st.just("end")),
    st.builds(p.Trait, st.just("sex"), st.sampled_from(["female", "male"])),
    st.builds(p.Born, ranges(1988, 1994)),
    st.builds(p.Observed, anchors, st.integers(1, 40), st.integers(0, 40)),
)
criteria = st.recursive(
    leaves,
    lambda inner: st.one_of(
        inner.map(p.negate),
        st.lists(inner, min_size=2, max_size=3).map(lambda items: p.all_of(*items)),
        st.lists(inner, min_size=2, max_size=3).map(lambda items: p.any_of(*items)),
    ),
    max_leaves=4,
)


@settings(max_examples=250, deadline=None, derandomize=True)
@given(criteria, st.sampled_from([p.EVERYONE, p.Trait("sex", "female")]))
def test_the_sql_counts_whom_the_reference_counts(world, numerator, cohort):
    patients, database = world
    text = Describer().plan(Plan(p.Share(numerator), cohort))
    among = [patient for patient in patients if meets(patient, cohort)]
    ((_, counted, denominator),) = database.rows(text)
    assert (counted, denominator) == (sum(meets(patient, numerator) for patient in among), len(among)), text


@settings(max_examples=150, deadline=None, derandomize=True)
@given(criteria)
def test_a_cohort_read_from_its_description_is_counted_right(world, cohort):
    patients, database = world
    try:
        reading = database.planner.read(Describer().plan(Plan(cohort=cohort)))
    except Declined as refusal:
        assert "No age meets both" in str(refusal)
        return
    plan = database.planner.plan(reading)
    assert database.planner.plan(database.planner.read(reading.text)) == plan
    assert database.rows(reading.text) == [[sum(meets(patient, plan.cohort) for patient in patients)]]


untimed = st.builds(p.Events, topics(NAMES[:3]) | topics(NAMES[3:]), period=st.none() | periods)
one_sided = st.integers(16, 21).flatmap(lambda n: st.sampled_from([p.Range(n), p.Range(None, n)]))
summed = st.one_of(
    st.builds(p.Has, untimed, st.sampled_from([p.Range(1), p.Range(2), p.Range(1, 2)])),
    st.builds(p.Age, st.tuples(one_sided), st.builds(p.Anchor, untimed, st.sampled_from(["first", "any", "last"]))),
    st.just(p.Trait("sex", "female")),
)
cohorts = st.lists(summed | summed.map(p.negate) | st.builds(p.any_of, summed, summed), max_size=3)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.tuples(cohorts, st.booleans()), min_size=1, max_size=4))
def test_counts_in_one_pass_equal_those_made_one_by_one(world, given):
    _, database = world
    everything = database.planner.read(f"How many patients have {' or '.join(NAMES)}?")
    binding = next(iter(database.planner.bound(everything).bindings.values()))
    plans = [Plan(cohort=p.all_of(*items), observed_only=observed) for items, observed in given]
    assert all(can_fold(plan, binding) for plan in plans if not plan.observed_only)
    alone = [database.warehouse.run(compile_plan(plan, binding).sql("duckdb")).rows for plan in plans]
    assert [table.rows for table in run_together([(plan, binding) for plan in plans], database.warehouse)] == alone
