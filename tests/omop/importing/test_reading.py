import csv
import gzip
import io
import random
from datetime import date, datetime

import pytest

from clues_core.errors import Refused
from clues_core.omop.importing import blocks, delimited

HEADER = "person_id,measurement_date,value_as_number,unit_source_value\n"
PLAIN = HEADER + "9007199254740993,2013-05-17,1234.5,µg\n2,2014-01-02,,007\n"
ROWS = [(9007199254740993, date(2013, 5, 17), 1234.5, "µg"), (2, date(2014, 1, 2), None, "007")]
ATHENA = "concept_id\tconcept_name\tconcept_code\tvalid_start_date\n"


def dated(first, second):
    return PLAIN.replace("2013-05-17", first).replace("2014-01-02", second)


SAVED = {
    "plain": (PLAIN, set()),
    "bom and crlf": ("\ufeff" + PLAIN.replace("\n", "\r\n"), set()),
    "cr": (PLAIN.replace("\n", "\r"), set()),
    "no last line end": (PLAIN.strip(), set()),
    "utf-16": (PLAIN.encode("utf-16"), set()),
    "windows-1252": (PLAIN.encode("cp1252"), {"encoding"}),
    "gzip": (gzip.compress(PLAIN.encode()), set()),
    "pipes": (PLAIN.replace(",", "|"), set()),
    "trailing separators": (PLAIN.replace("\n", ",\n"), set()),
    "padded": (PLAIN.replace(",", " , "), {"spaces"}),
    "names in words": (PLAIN.replace(HEADER, HEADER.replace("_", " ").title()), set()),
    "title": ("Export, May\n\n" + PLAIN, {"title"}),
    "blank rows": (PLAIN.replace("µg\n", "µg\n,,,\n\n"), {"blank-rows"}),
    "repeated header": (PLAIN.replace("µg\n", "µg\n" + HEADER), {"repeated-header"}),
    "psql footer": (PLAIN + "(2 rows)\n", {"decoration"}),
    "decimal comma": (PLAIN.replace(",", ";").replace("1234.5", "1.234,5"), {"decimal-comma"}),
    "thousands": (PLAIN.replace("1234.5", '"1,234.5"'), set()),
    "ids from pandas": (PLAIN.replace("993,", "993.0,"), set()),
    "NA from R": (PLAIN.replace(",,", ",NA,"), {"changed-value"}),
    "compact dates": (dated("20130517", "20140102"), set()),
    "day first": (dated("17.05.2013", "02.01.2014"), {"date-order"}),
    "month first": (dated("5/17/2013", "1/2/2014"), {"date-order"}),
    "month names": (dated("17MAY2013", '"January 2, 2014"'), set()),
    "a time in a date": (dated("2013-05-17 23:30:00", "2014-01-02"), {"changed-value"}),
}


@pytest.mark.parametrize(("content", "codes"), SAVED.values(), ids=SAVED)
def test_however_it_was_saved(load, content, codes):
    loaded = load({"MEASUREMENT.csv": content})
    assert (loaded.rows("measurement"), loaded.codes) == (ROWS, codes)


@pytest.mark.parametrize(
    "names",
    [['Rocky Boy"s Agency', "None", "NULL"], ['"Opens', "between", 'closes"'], ['"Whole"', "a", " b "], ['"A" b', "c"]],
)
def test_athena_keeps_every_row_and_value(load, names):
    loaded = load({"CONCEPT.csv": ATHENA + "".join(f"{i}\t{name}\t36.10\t19700101\n" for i, name in enumerate(names))})
    assert loaded.rows("concept") == [(i, name, "36.10", date(1970, 1, 1)) for i, name in enumerate(names)]


@pytest.mark.parametrize(
    ("cells", "read"),
    [(['"opens', "b", 'closes"'], None), (['"never closed', "b"], None), ([r'"a \"b\", c"'], ['a "b", c'])],
)
def test_a_stray_quote_swallows_no_row(load, cells, read):
    loaded = load({"measurement.csv": HEADER + "".join(f"1,2020-01-01,1,{cell}\n" for cell in cells)})
    assert loaded.rows("measurement", "unit_source_value") == [(cell,) for cell in read or cells]
    assert ("stray-quote" in loaded.codes) == (read is None)


@pytest.mark.parametrize("between", ["", "\n", ",,\n", "note_id,note_title,note_text\n"])
@pytest.mark.parametrize(("title", "read"), [("a", "a"), ('"a, b"', "a, b")])
def test_two_stray_quotes_merge_no_rows_whatever_is_around_them(load, between, title, read):
    loaded = load({"note.csv": f'note_id,note_title,note_text\n1,{title},"opens\n{between}2,c,closes"\n'})
    assert loaded.rows("note") == [(1, read, '"opens'), (2, "c", 'closes"')]


@pytest.mark.parametrize("separator", ",\t")
def test_what_a_csv_writer_wrote_comes_back_across_blocks(load, monkeypatch, separator):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 300)
    monkeypatch.setattr(delimited, "_LONGEST_ROW", 80)
    draw = random.Random(1)
    rows = [(i, "x" + "".join(draw.choices('aé ,\t"\n', k=draw.choice([0, 0, 9])))) for i in range(300)]
    csv.writer(text := io.StringIO(), delimiter=separator).writerows([("note_id", "note_text"), *rows])
    assert load({"note.csv": text.getvalue().encode("utf-16")}).rows("note") == rows
    lines = text.getvalue().count("\n")
    with pytest.raises(Refused, match=f"line {lines + 1}, column note_id"):
        load({"note.csv": text.getvalue() + f"oops{separator}x\n"})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (dated("03/03/2013", "01/02/2014"), "line 3, column measurement_date: '01/02/2014' could have the day or"),
        (dated("17/05/2013", "01/22/2014"), "line 3, .* not a real date with the day first"),
        (dated("2013-05-17", "01/02/03"), "line 3, .* two digits"),
        (dated("2013-02-30", "2014-01-02"), "line 2, .* not a real date"),
        (PLAIN.replace("1234.5", '"1,234"'), "line 2, column value_as_number: .* --decimal"),
        (PLAIN.replace(",", ";").replace("1234.5", "1.234"), "line 2, .* --decimal"),
        (PLAIN.replace("1234.5", "inf"), "line 2, .* not a number"),
        (PLAIN.replace("\n2,", "\n2.5,"), "line 3, column person_id: .* not a whole number"),
        (PLAIN.replace("9007199254740993", "9.0072E+15"), "line 2, .* lost digits"),
        (PLAIN.replace("9007199254740993", "9" * 19), "line 2, .* 64 bits"),
        (PLAIN.encode("cp1252").replace(b",007", b",\x81"), "line 3 is not text in UTF-8"),
        (PLAIN + "3,2014", "line 4: the header has 4 cells and this row has 2"),
        (PLAIN.replace("µg", "a,b"), "line 2: .* needs quotes"),
        (PLAIN.removeprefix(HEADER), "has no header"),
        (PLAIN.replace("unit_source_value", "PERSON_ID"), "person_id twice"),
        (gzip.compress(PLAIN.encode())[:-9], "Check that it is whole"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_place(load, content, message):
    with pytest.raises(Refused, match=f"measurement.csv.*{message}"):
        load({"measurement.csv": content})


def test_a_file_that_holds_both_encodings(load):
    row = "1,2020-01-01,1,µg\n"
    loaded = load({"measurement.csv": (HEADER + row).encode() + row.encode("cp1252") + row.encode()})
    assert loaded.rows("measurement", "unit_source_value") == [("µg",)] * 3
    assert "first line 3" in loaded.notes[0].message


def test_options_settle_what_is_ambiguous(load):
    files = {"measurement.csv": HEADER + '1,01/02/2014,"1,234",\n'}
    assert load(files, dates="dmy", decimal="comma").rows("measurement") == [(1, date(2014, 2, 1), 1.234, None)]
    assert load(files, dates="mdy", decimal="point").rows("measurement") == [(1, date(2014, 1, 2), 1234, None)]


def test_times_are_kept_as_written(load):
    loaded = load({"death.csv": "person_id,death_datetime\n1,2020-01-02T23:00:00-05:00\n2,1/13/2020 10:05 PM\n"})
    assert loaded.rows("death") == [(1, datetime(2020, 1, 2, 23)), (2, datetime(2020, 1, 13, 22, 5))]
    assert any("without their zone, first on line 2" in note.message for note in loaded.notes)


def test_a_word_for_missing_is_empty_only_where_it_cannot_be_a_value(load):
    loaded = load({"concept.csv": "concept_id,vocabulary_id,concept_code,invalid_reason\n1,None,NA,NA\n"})
    assert loaded.rows("concept") == [(1, "None", "NA", None)]
