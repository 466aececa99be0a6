import io
import zipfile
from dataclasses import replace

import pytest

from clues_core.cohort.describe.diagram import Days, bands_of
from clues_core.cohort.describe.drawing import draw, rows_of
from clues_core.records import Concept, ConceptItem, ConceptSet
from clues_core.records.definition import (
    INDEX,
    QUALIFIED,
    Anchor,
    AnyOf,
    Cohort,
    Definition,
    Entry,
    Events,
    Exit,
    ExposureEnd,
    FixedTime,
    Has,
    Not,
    Observed,
    Range,
    Rate,
    Risk,
    Rule,
    Share,
    Topic,
    Window,
)
from tests.cohort.generated import definitions

DRUG, BLEED = Events((Topic("drug", "aspirin"),)), Events((Topic("condition", "bleed"),))
SETS = [
    ConceptSet(name=name, domain=domain, items=(ConceptItem(concept=Concept(id=1, name=name, domain=domain)),))
    for domain, name in (("drug", "aspirin"), ("condition", "bleed"))
]
USERS, RATE = Cohort(Entry((replace(DRUG, washout=365),))), Rate(BLEED, start=INDEX)


def bleed(low, high, anchor=INDEX):
    return Has(replace(BLEED, windows=(Window(anchor, Range(low, high)),)))


def study(*rules, measure=RATE, exit=None):
    cohort = replace(USERS, rules=tuple(map(Rule, rules)), exit=exit)
    return Definition(cohort=cohort, measure=measure, concept_sets=SETS)


def band(definition, role):
    return next(found for found in bands_of(definition) if found.role == role)


@pytest.mark.parametrize(
    ("rule", "role", "days"),
    [
        (Not(bleed(None, -1)), "excluded", Days(None, -1)),
        (replace(bleed(-30, 0), count=Range(0, 0)), "excluded", Days(-30, 0)),
        (Not(Has(BLEED)), "excluded", Days()),
        (Not(AnyOf((bleed(-9, -2), Has(DRUG)))), "excluded", Days(-9, -2)),
        (bleed(7, None), "required", Days(7)),
        (bleed(0, 30, Anchor(DRUG, "last")), "required", None),
        (Observed(INDEX, 180, 30), "observed", Days(-180, 30)),
    ],
)
def test_a_rule_lies_on_its_days(rule, role, days):
    assert band(study(rule), role).days == days


def test_time_at_risk_names_what_ends_it():
    fixed = study(exit=Exit(FixedTime(90)))
    assert [(b.role, b.days) for b in bands_of(fixed)[:4]] == [
        ("index", Days(0, 0)),
        ("washout", Days(-365, -1)),
        ("excluded", Days(None, 0)),
        ("at-risk", Days(1, 90)),
    ]
    assert band(fixed, "at-risk").ends == ("the outcome", "death", "day 90", "the end of observation")
    treated = band(study(measure=replace(RATE, recurrent=True), exit=Exit(ExposureEnd(DRUG, 30))), "at-risk")
    assert (treated.days.loose, "the outcome" in treated.ends) == (True, False)
    assert band(study(measure=replace(RATE, start=QUALIFIED)), "at-risk").days.late
    assert band(study(measure=Rate(BLEED)), "at-risk").days.first is None
    assert "death, which competes" in band(study(measure=Risk(INDEX, BLEED, 365)), "at-risk").ends
    assert band(study(measure=Share(bleed(1, 30))), "outcome").days == Days(1, 30)


def test_only_what_differs_names_its_reading_or_group():
    rows = rows_of([study(), study(exit=Exit(FixedTime(90))), study(Observed(INDEX, 180))])
    assert [(row.band.role, row.readings) for row in rows if row.readings] == [
        ("observed", (2,)),
        ("at-risk", (0, 2)),
        ("at-risk", (1,)),
    ]
    assert "<mark>day 90</mark>" in draw(rows)
    groups = (replace(USERS, name="<img src=x>"), Cohort(Entry((DRUG,)), (Rule(Has(BLEED), "<i>ill"),), name="All"))
    rows = rows_of([Definition(groups=groups, measure=RATE, concept_sets=SETS)])
    assert [(r.band.role, r.groups) for r in rows if r.groups] == [
        ("washout", ("<img src=x>",)),
        ("required", ("All",)),
    ]
    assert "&lt;img src=x&gt;" in draw(rows)
    assert "&lt;i&gt;ill" in draw(rows)
    assert rows_of([Definition(), None]) == []


@pytest.mark.parametrize("designed", [False, True])
def test_no_change_of_a_window_is_lost_in_the_diagram(designed):
    def shifted(node):
        if not isinstance(node, Window) or not node.days:
            return node
        low, high = (None if day is None else day + 1000 for day in (node.days.low, node.days.high))
        return replace(node, days=Range(low, high))

    tried = 0
    for own in definitions(150, 5, designed=designed):
        if own.cohort.entry and (rival := own.rewritten(shifted)) != own:
            rows, tried = rows_of([own, rival]), tried + 1
            assert any(row.readings for row in rows), own
            assert "width:-" not in draw(rows)
    assert tried > 20


def test_the_report_holds_the_diagram(workbench):
    review = workbench.ask(
        "What percentage of patients had a stroke 1 to 90 days after their first warfarin prescription?"
    )
    with zipfile.ZipFile(io.BytesIO(workbench.audit.package(review.id))) as package:
        report = package.read("report.html").decode()
    assert all(part in report for part in ('<figure class="clues-design"', ".clues-design i", "days 1 to 90"))
