"""Crude and standardised figures, Table 1, and where they are shown."""

import io
import json
import zipfile

import pytest
from typer.testing import CliRunner

from clues_core.cli.main import app
from clues_core.evidence.baseline import baseline
from clues_core.evidence.comparison import compare
from clues_core.evidence.tables import Tables
from clues_core.review.curves import curves_of
from clues_core.review.disclosure import masked_table
from clues_core.review.forest import forest, table_one
from clues_core.ui.figures.answer import answer_chart
from tests.tiny import Patient, TinyDatabase

QUESTION = "Percentage with stroke among users of heparin versus aspirin"


def some(count, strokes, drug, born, *more):
    stroke = [("stroke", "2010-06-01")]
    return [Patient([(drug, "2010-01-01"), *more, *stroke * (n < strokes)], born=born) for n in range(count)]


@pytest.fixture(scope="module")
def clinic(tmp_path_factory):
    """Half of the old and a quarter of the young have a stroke, whatever they take. The old take heparin."""
    patients = [
        *some(60, 30, "heparin", 1940, ("hypertension", "2005-01-01")),
        *some(20, 5, "heparin", 1980),
        *some(20, 10, "aspirin", 1940),
        *some(56, 15, "aspirin", 1980),
        *some(4, 0, "aspirin", 1980, ("hypertension", "2005-01-01"), ("dysphagia", "2005-01-01")),
    ]
    database = TinyDatabase(tmp_path_factory.mktemp("compared") / "clinic.duckdb", patients)
    yield database
    database.warehouse.close()


def of(clinic, find, question, min_cell=5):
    tables = Tables(clinic.planner, clinic.warehouse, lambda table: masked_table(table, min_cell))
    return find(tables, clinic.planner.read(question).definition)


def test_standardising_removes_a_difference_that_age_makes(clinic):
    found = of(clinic, compare, QUESTION)
    assert [group.figure.value for group in found.crude] == [43.75, 31.25]
    assert (found.crude[0].ratio.value, found.crude[0].difference.value) == (1.4, 12.5)
    assert [group.figure.value for group in found.standardised] == [37.5, 37.5]
    assert (found.standardised_for, found.standardised[0].ratio.value) == ("age and sex", 1)
    assert not any("more than one group" in remark for remark in found.remarks)


def test_what_defines_the_groups_is_not_standardised_for_and_an_overlap_is_named(clinic):
    assert of(clinic, compare, "Prevalence of stroke in patients over 50 versus under 50").standardised_for == "sex"
    found = of(clinic, compare, "Prevalence of stroke in patients with hypertension versus all patients")
    assert any("more than one group" in remark for remark in found.remarks)


def test_rates_are_compared_where_an_age_limits_the_time(clinic):
    question = "Incidence of stroke in patients over 50 versus under 50"
    found = of(clinic, compare, question)
    rates = [row[1] for row in clinic.rows(question)]
    assert [group.figure.value for group in found.crude] == pytest.approx(rates, rel=1e-4)
    assert any("by their age in each year" in remark for remark in found.remarks)
    assert any("of every age" in remark for remark in of(clinic, baseline, question).remarks)
    found = of(clinic, compare, "Incidence of stroke in women versus men aged 65 or older")
    assert found.crude[0].figure and not any("group. The intervals" in remark for remark in found.remarks)


def test_table_one_keeps_what_shares_a_rule_with_a_yearly_age(clinic):
    rule = "Rule 1: they have a prescription of heparin and were aged 65 or older in each calendar year."
    measure = "Measure: give the incidence of diagnosis of stroke per 1,000 person-years."
    assert of(clinic, baseline, f"{rule}\n{measure}").patients == (80,)


def test_nothing_is_derived_from_a_masked_count(clinic):
    first, last = of(clinic, compare, QUESTION, min_cell=26).crude
    assert first.figure and last.masked
    assert (last.figure, first.ratio, first.difference) == (None, None, None)
    # With the total, the one masked age group would be what is left over.
    first, last = of(clinic, compare, f"{QUESTION}, by age group", min_cell=6).crude
    assert first.masked and not last.masked
    assert of(clinic, baseline, f"{QUESTION}, by age group", min_cell=6).patients == ("masked", 80)
    # Two strata can be solved for.
    assert of(clinic, compare, QUESTION, min_cell=6).standardised == ()


def test_table_one(clinic):
    found = of(clinic, baseline, QUESTION)
    rows = {row.label: row for row in found.rows}
    assert (found.groups, found.patients) == (("heparin", "aspirin"), (80, 80))
    age = rows["Age at entry, years"]
    assert (age.values, age.details) == ((60, 40), (17.43, 17.43))
    assert age.differences == (pytest.approx(20 / 17.43),)
    earlier = rows["hypertension"]
    assert (earlier.values, earlier.details, earlier.differences) == ((60, "<5"), (75, None), (None,))
    assert not {"stroke", "dysphagia", "heparin"} & set(rows)
    assert of(clinic, baseline, "How many patients have dysphagia?").patients == ("masked",)


def test_a_groups_name_stays_text(clinic):
    text = clinic.planner.read(QUESTION).text.replace("“heparin”", "“<img src=x> it's”")
    for html in (forest({0: of(clinic, compare, text)}), table_one(of(clinic, baseline, text))):
        assert "&lt;img" in html and "<img" not in html


def test_the_command_and_the_export_hold_the_comparison_and_table_one(workbench):
    question = "Prevalence of hypertension in men versus women"
    printed = CliRunner().invoke(app, ["ask", question, "--json"]).stdout
    run = json.loads(printed)
    (reading, *_) = run["interpretations"]
    men, women = (row[1] for row in reading["samples"][0]["rows"])
    ratio = reading["described"]["comparison"]["crude"][0]["ratio"]["value"]
    assert ratio == pytest.approx(men / women, rel=1e-4)
    shown = CliRunner().invoke(app, ["show", run["id"], "--table1"]).stdout
    assert "Standardised for age" in shown and "SMD" in shown
    with zipfile.ZipFile(io.BytesIO(workbench.audit.package(run["id"]))) as package:
        assert str(ratio) in package.read("comparisons/1.csv").decode()
        assert "Female" in package.read("table1/1.csv").decode()
        assert 'class="point"' in package.read("report.html").decode()


def test_survival_has_a_curve_a_band_and_numbers_at_risk_for_each_group(workbench):
    review = workbench.ask("Survival after hypertension in men versus women")
    table = review.answers[0].table
    curves, figure = curves_of(table), answer_chart(table, "#0072B2")
    assert [trace.name for trace in figure.data if trace.mode == "lines+markers"] == ["male", "female"]
    assert sum(trace.fill == "toself" for trace in figure.data) == sum(len(c.stretches) for c in curves) >= 2
    assert [trace.text[0] for trace in figure.data if trace.mode == "text"] == [
        f"{row[3]:,}" for row in table.rows if row[1] == 0
    ]
    with zipfile.ZipFile(io.BytesIO(workbench.audit.package(review.id))) as package:
        assert "<polygon" in package.read("report.html").decode()
