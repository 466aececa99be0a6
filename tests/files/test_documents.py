import pytest

from clues_core import Refused
from clues_core.files.documents import AssessInput, load
from clues_core.files.text import decode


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
