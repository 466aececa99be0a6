import io

import pytest
from openpyxl import load_workbook

from clues_core.files.questions import read_questions
from clues_core.review.timeline import status_name

QUESTIONS = """How many patients have asthma?
How many patients have asthma, by sex?
How many patients over 18 have atopic dermatitis?
How many women have osteoarthritis?
=1+1 why is the sky blue?
"""


def test_a_batch_ends_in_a_workbook_that_follows_the_review(workbench):
    batch = workbench.batches.run(workbench.batches.read(QUESTIONS.encode()))
    asthma, _, ambiguous, women = (item.run_id for item in batch.runs)
    chosen = workbench.approve(workbench.run(workbench.refine(ambiguous, 1).id).id, "1.1", "Reviewer A")
    workbench.decisions.reject(women, "Reviewer A", "Not these codes")
    workbench.decisions.send_back(asthma, "Reviewer A", "Ever, or now?")

    listed = {run.id: status_name(run) for run in workbench.runs()}
    statuses = [status_name(item) for item in workbench.batches.get(batch.id).runs]
    assert statuses == [listed[item.run_id] for item in batch.runs] == ["Returned", "Answered", "Replaced", "Rejected"]

    book = load_workbook(io.BytesIO(workbench.batches.workbook(batch.id)))
    header, *rows = book["Answers"].values
    found = {row[0]: dict(zip(header, row, strict=True)) for row in rows}
    assert found[1]["Answer"] == workbench.review(asthma).answers[0].table.rows[0][0]
    assert "Ever, or now?" in found[1]["Reasons"]
    assert found[2]["Answer"] == "See Tables"
    assert (found[3]["Answer"], found[3]["Run"]) == (chosen.answers[0].table.rows[0][0], chosen.id)
    assert (found[4]["Answer"], found[5]["Status"]) == (None, "Declined")
    by_sex = workbench.review(batch.runs[1].run_id).answers[0].table.rows
    assert set(by_sex) <= {row[: len(by_sex[0])] for row in book["Tables"].values}
    assert {cell.data_type for row in book["Answers"] for cell in row} <= {"s", "n"}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1. How many women with gout\n   had a stroke?\n2. Who has asthma?", [(1, 8), (3, 3)]),
        ("- How many men, aged 40,\r\n\thad a\r\n\tstroke?\r\n- Who has asthma?", [(1, 8), (4, 3)]),
        ("1.\tHow many women with gout\n\thad a stroke?\n2.\tWho has the asthma?", [(1, 8), (3, 4)]),
        ("1. How many have gout?\n   How many have asthma?", [(1, 4), (2, 4)]),
        ("  How many have gout\n    How many have asthma", [(1, 4), (2, 4)]),
    ],
)
def test_an_item_that_wraps_is_one_question(text, expected):
    assert [(one.row, len(one.text.split())) for one in read_questions(text.encode()).questions] == expected
