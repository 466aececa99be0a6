import pytest

from clues_core import Refused, Settings


@pytest.mark.parametrize(
    ("name", "value"),
    [("MIN_CELL", "-1"), ("SAMPLES", "31"), ("INTERPRETATIONS", "x"), ("QUERY_SECONDS", "nan"), ("MAX_ROWS", "0")],
)
def test_a_bad_value_names_its_variable(monkeypatch, name, value):
    monkeypatch.setenv(f"CLUES_{name}", value)
    with pytest.raises(Refused, match=f"CLUES_{name}"):
        Settings()


def test_an_empty_variable_keeps_the_default(monkeypatch):
    monkeypatch.setenv("CLUES_MIN_CELL", "")
    assert Settings().min_cell == 5


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_settings_file_may_start_with_a_byte_order_mark(tmp_path, encoding):
    (tmp_path / "settings.json").write_text('{"samples": 7}', encoding=encoding)
    assert Settings(home=tmp_path).samples == 7
