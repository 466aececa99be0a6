import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook

from clues_core import Refused
from clues_core.files.questions import read_questions

A, B = "How many patients have asthma?", "How many patients have gout, by sex?"
C = "Number of women with Ménière's disease, over 1,000 days; by age"
D = 'What share of "adults" take metformin?'
TABLE = [["ID", " Question ", "Owner"], *([n, text, "Team A"] for n, text in enumerate([A, B, C, D], start=1))]


def read(content, name="q.csv", **options):
    found = read_questions(content.encode() if isinstance(content, str) else content, name=name, **options)
    return [question.text for question in found.questions]


def delimited(rows, **form):
    csv.writer(out := io.StringIO(), **form).writerows(rows)
    return out.getvalue()


def book(hidden=(), **sheets):
    made = Workbook()
    for title, rows in sheets.items():
        sheet = made.create_sheet(title)
        sheet.sheet_state = "hidden" if title in hidden else "visible"
        for row in rows:
            sheet.append(row)
    made.save(out := io.BytesIO())
    return out.getvalue()


@pytest.mark.parametrize("name", ["q.csv", "q.txt"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("mark", ",;\t|")
def test_a_table_under_a_title(mark, encoding, name):
    rows = [["Questions", "", ""], [], TABLE[0], TABLE[1], ["", "", ""], *TABLE[2:], ["", "", "Checked"]]
    assert read(delimited(rows, delimiter=mark).encode(encoding), name) == [A, B, C, D]


@pytest.mark.parametrize("name", ["q.txt", "q.csv", "q"])
@pytest.mark.parametrize("top", ["", "QUESTION\n", "Questions, March\n", "Study plan\n\n", "# by Reviewer A, May\n"])
@pytest.mark.parametrize("lines", [[B], [A, B, C, D], [B, "In 2019, how many patients had gout?"]])
def test_a_line_with_commas_stays_whole(name, top, lines):
    assert read(top + "\n".join(lines), name) == lines


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (f"id,question\n1,{B}\n2,{C}", [B, C]),
        (f'id, question, owner\n1, {A}, Team A\n2, "{B}", Team B', [A, B]),
        (f"sep=;\nNr;Frage\n1;{B}", [B]),
        (f"question_id,question_text\n1,{A}", [A]),
        (f"Question,Follow-up question\n{A},{D}", [A]),
        (f'question,sql\n{A},"SELECT a, b\nFROM c"', [A]),
        (f'1,{A}\n2,"{B}"', [A, B]),
        (f"key;wording\n1;{A}\n2;{B}", [A, B]),
        (f"What do we need to know?\nid,question\n1,{A}", [A]),
        (f'question,,\n{A},,\n"{B}",,', [A, B]),
        ('question\n"How many patients\nhave asthma?"', [A]),
        (f'"{A}\n{B}"', [f'"{A}', f'{B}"']),
        (f"```\n1. {A}\n- **{B}**\n```", [A, B]),
        (f"| # | Question |\n|---|---|\n| 1 | {B} |", [B]),
        (f"question\n{A}\nquestion\n{B}", [A, B]),
        (f"# of patients with gout\n{A}", ["# of patients with gout", A]),
        (f"{C}\nEnd of questions", [C, "End of questions"]),
        ("How\u00a0many \u200bpatients  have asthma?\x20", [A]),
    ],
)
def test_as_people_type_it(content, expected):
    assert read(content) == expected


def test_all_that_is_left_out_is_noted():
    found = read_questions(f"Study plan\n\nid,question\n1,{A}\n2,\n3,{A}\n4,# later".encode(), name="q.csv")
    assert [(question.row, question.text) for question in found.questions] == [(4, A)]
    assert sorted(note[:14] for note in found.notes) == [f"Row {row} left out" for row in (1, 5, 6, 7)]


def test_a_workbook():
    rows = [[None, "Study plan"], [], *([None, *row] for row in TABLE)]
    content = book(Notes=[["Read this first"]], List=rows, Old=TABLE[:2], hidden=["Old"])
    assert read(content, "misnamed.csv") == [A, B, C, D]
    assert read(book(List=[[A], [], [B]]), "q.xlsx") == [A, B]


def test_a_named_column():
    assert read(f"before,after\n{A},{D}", column="After") == [D]
    with pytest.raises(Refused, match="no column “later”"):
        read(f"before,after\n{A},{D}", column="later")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (f"id,question,owner\n1,{B},Team A", "row 2.*double quotes"),
        (f"id,question,owner\n1,{B}", "row 2.*double quotes"),
        (f"owner,question\nTeam A,B,{A}", "row 2.*double quotes"),
        ("Count patients with gout,by sex", "row 1.*header"),
        (f'id,question\n1,"{A}\n2,{B}', "row 2.*quote is not closed"),
        (f"question,question\n{A},{D}", "could each hold"),
        (f"before,after\n{A},{D}", "not clear which"),
        ("question\n\n", "no questions"),
        ("id\n1\n2", "no questions"),
        (f'{{"question": "{A}"}}', "JSON"),
        (b"\xd0\xcf\x11\xe0", "Office"),
        (b"PK\x03\x04 cut short", "damaged"),
        pytest.param(book(One=TABLE, Two=TABLE), "“One”, “Two”", id="two-sheets"),
        pytest.param(book(List=[["question"], [A], ["=B1"]]), "row 3.*formula", id="formula"),
        pytest.param("\n".join(f"How many are {n}?" for n in range(10_001)), "10,000", id="too-many"),
    ],
)
def test_what_is_unclear_is_refused(content, cause):
    with pytest.raises(Refused, match=cause):
        read(content)


@settings(max_examples=300, deadline=None)
@given(st.lists(st.sampled_from([A, C, "question", "id", "1", *',;|\t\n\n"# '])), st.sampled_from(["q.csv", "q.txt"]))
def test_any_text_is_read_or_refused(parts, name):
    try:
        found = read("".join(parts), name)
    except Refused as refusal:
        assert name in str(refusal)
    else:
        assert found
        assert all(found)


@pytest.mark.parametrize("mark", ",;\t|")
@pytest.mark.parametrize("ending", ["?", ""])
@pytest.mark.parametrize(
    "form",
    [
        'id,question\n1,"{}\n2,{}\n3,{}"',
        'question,owner\n"{},A\n{}",B\n{},C',
        'question,owner\n{},"A\n\n{},B"\n{},C',
        'id,question,owner\n"1,{},A\n2,{},B\n3,{},C"',
        'id,question,owner\n1,{},A\n2,"{},B\n3,{},C',
        '1,{}\n2,"{}\n3,{}"',
    ],
)
def test_two_stray_quotes_merge_no_rows(form, ending, mark):
    questions = [f"Patients with {disease}{ending}" for disease in ("gout", "asthma", "anemia")]
    with pytest.raises(Refused, match=r"row \d: a quote is not closed"):
        read(form.replace(",", mark).format(*questions))


def test_stray_quotes_in_a_plain_list_stay_text():
    lines = ['"Patients with gout', 'Patients with asthma"']
    assert read("\n".join(lines), "q.txt") == lines


@pytest.mark.parametrize("mark", ",;\t|")
def test_a_cell_of_several_lines_is_one_question_with_a_note(mark):
    question, sql = "Of adults with gout\nin 2019, how many had a stroke?", "SELECT a\nFROM b,c JOIN d USING e"
    rows = [["id", "question", "sql"], [1, question, ""], [2, A, sql]]
    found = read_questions(delimited(rows, delimiter=mark).encode(), name="q.csv")
    assert [each.text for each in found.questions] == [question.replace("\n", " "), A]
    assert found.notes == ("Quotes join lines 2 to 3 into one question.",)
