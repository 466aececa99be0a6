import json

import pytest

from clues_core import Refused
from clues_core.evaluation import inputs
from clues_core.files.documents import AssessInput, load
from clues_core.files.text import decode
from clues_core.settings import read_saved


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
def test_text_is_read_however_it_was_saved(encoding):
    assert decode("Ménière’s\r\nend".encode(encoding), "f") == "Ménière’s\nend"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"PK\x03\x04\x00\x00", "not a text file"),
        (b'{\n"question": oops}', "line 2, column 13"),
        (b"[]", "not a JSON object"),
        (b"[" * 100_000, "nested too deeply"),
        (b'{"question": "a", "question": "b"}', "twice"),
        (b'{"question": "a"}', "lacks the field interpretations"),
        (b'{"question": "a", "interpretations": [{"text": "t", "sql": [1]}]}', r"interpretations\[0\].sql\[0\]"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_refusal_names_the_file_and_the_place(content, message):
    with pytest.raises(Refused, match=f"^in.json.*{message}"):
        load(content, AssessInput, "in.json")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("form", ["caf{}", "1,{}g", "a,b\n" * 3000 + "{}"], ids=["word", "unit", "late"])
def test_one_accented_letter_is_enough(encoding, form):
    texts = [form.format(letter) for letter in bytes(range(128, 256)).decode("cp1252", "ignore")]
    assert [decode(text.encode(encoding), "f") for text in texts] == texts


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("text", ["", "哮喘 é"])
def test_a_byte_order_mark_is_believed(encoding, text):
    assert decode(f"\ufeff{text}".encode(encoding), "f") == text


@pytest.mark.parametrize("content", [b"caf\x81\xe9", b"\xef\xbb\xbfcaf\xe9", "哮喘".encode("utf-16")[:-1]])
def test_damaged_text_is_not_guessed(content):
    with pytest.raises(Refused, match="not text in UTF-8"):
        decode(content, "f")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_settings_that_an_editor_saved_again(tmp_path, encoding):
    (tmp_path / "settings.json").write_text('{"database": "Ménière.duckdb"}', encoding)
    assert read_saved(tmp_path) == {"database": "Ménière.duckdb"}


def test_two_stray_quotes_in_an_evaluation_file_merge_no_rows():
    lines = [json.dumps({"question": f"Question {n}", "gold_sql": "SELECT 1"}) for n in range(3)]
    assert len(inputs.read("\n".join(lines), "f").items) == 3
    for first in range(len(lines[0]) + 1):
        for last in range(len(lines[2]) + 1):
            text = f'{lines[0][:first]}"{lines[0][first:]}\n{lines[1]}\n{lines[2][:last]}"{lines[2][last:]}'
            with pytest.raises(Refused, match=r"line \d|does not start as JSON"):
                inputs.read(text, "f")
