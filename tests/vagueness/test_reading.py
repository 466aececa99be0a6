import csv
import io
import json

import pytest

from clues_core.errors import Refused
from clues_core.review.export.sheets import as_xlsx
from clues_core.vagueness.reading import read_pairs
from tests.vagueness.servers import jsonl

SQL = 'SELECT a, "b"\nFROM t WHERE a > 5'
ROW = {"clear": "Größer als 5, bitte", "vague": "Groß; etwa", "sql": SQL, "spans": ['"b"', "> 5"]}
CELLS = [ROW["clear"], ROW["vague"], SQL]


def table(*rows, mark=","):
    text = io.StringIO()
    csv.writer(text, delimiter=mark).writerows(rows)
    return text.getvalue()


FORMS = {
    "lines": jsonl(ROW),
    "pasted": f"```jsonl\n# Our pairs\n{jsonl(ROW)}```\n",
    "list": json.dumps([ROW], indent=2, ensure_ascii=False).encode("utf-16"),
    "wrapped": json.dumps({"items": [ROW], "notes": ["x"]}),
    "windows": jsonl({**ROW, "sql": SQL.replace("\n", "\r\n")}).encode("utf-8-sig"),
    "csv": table(["clear", "vague", "sql", "spans"], [*CELLS, '"b"\n> 5']),
    "pandas": table(["", "clear", "vague", "sql", "spans"], ["0", *CELLS, str(ROW["spans"])]),
    "excel": table(
        ["Our pairs"],
        [],
        ["Clear question", "Vague question", "SQL ", "Span 1", "Span 2"],
        [*CELLS, *ROW["spans"]],
        mark=";",
    ).encode("cp1252"),
    "xlsx": as_xlsx([["clear", "vague", "sql", "spans"], [*CELLS, json.dumps(ROW["spans"])]]),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_pair(form):
    (pair,), _ = read_pairs(FORMS[form], "pairs")
    assert (pair.clear, pair.vague, pair.sql) == tuple(CELLS)
    assert [pair.sql[start:end] for start, end in pair.spans] == ROW["spans"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "holds no pairs"),
        ("How many?\n", "header row"),
        (jsonl(ROW, {"clear": "a", "sql": "b"}), "line 2 lacks the field vague"),
        (jsonl({**ROW, "vague": " "}), "line 1: The vague question is empty"),
        (jsonl({**ROW, "spans": ["> 6"]}), "line 1: The span “> 6” is not in the SQL"),
        (jsonl({**ROW, "spans": [[1, 4]]}), "field spans"),
        (jsonl({"clear": "a", "vague": "b", "sql": "c", "span": ["c"]}), "did you mean 'spans'"),
        (jsonl({**ROW, "sql": "x" * 20_001}), "the limit is 20,000"),
        (jsonl(ROW) + "[1]", "not a JSON object"),
        ("clear,vague,sql\na,b,SELECT a, b FROM t\n", "row 2 has more cells"),
        ('clear,vague,sql\na,b,"SELECT 1\nc,d,SELECT 2\n', "row 2: a quote is not closed"),
        ('clear,vague,sql\na,b,"SELECT 1\nc,d,SELECT 2"\n', "row 2: a quote is not closed"),
        ('clear;vague;sql\n"a;b;SELECT 1\n\nc";d;SELECT 2\n', "row 2: a quote is not closed"),
        ("clear,vague,sql,SQL\na,b,c,d\n", "two columns"),
    ],
)
def test_a_bad_file_is_refused_with_its_place(content, message):
    with pytest.raises(Refused, match=message):
        read_pairs(content, "pairs")


def test_a_query_whose_lines_split_like_rows_is_one_cell():
    sql = "SELECT a\nFROM t WHERE a IN (1,2,3)"
    (pair,), _ = read_pairs(table(["clear", "vague", "sql"], ["a", "b", sql]), "pairs")
    assert pair.sql == sql
