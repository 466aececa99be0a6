from pathlib import Path

import pytest

from clues_core import Refused, Settings
from clues_core.cli.main import app
from clues_core.settings import variable_of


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


def test_the_reference_has_every_setting_and_command():
    reference = (Path(__file__).parents[1] / "docs" / "reference.md").read_text(encoding="utf-8")
    names = [variable_of(name) for name in Settings.model_fields]
    names += [f"clues {command.name or command.callback.__name__}" for command in app.registered_commands]
    assert [name for name in names if name not in reference] == []


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_settings_file_may_start_with_a_byte_order_mark(tmp_path, encoding):
    (tmp_path / "settings.json").write_text('{"samples": 7}', encoding=encoding)
    assert Settings(home=tmp_path).samples == 7
