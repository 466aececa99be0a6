"""A program written against the release keeps working. Additions pass, as long as they are optional."""

import pytest

from clues_core import Settings, Workbench
from tests.release import surface, work
from tests.release.surface import REQUIRED

RELEASED = work.kept("surface")
PYTHON = RELEASED["python"]


@pytest.fixture
def api():
    with Workbench() as workbench:
        return surface.python_api(workbench)


def breaks(old, new):
    """Why a call that fitted the old parameters may not fit the new ones, or may mean something else."""
    for place, (name, (kind, default)) in enumerate(old.items()):
        if name not in new:
            yield f"{name} is gone"
            continue
        if new[name][0] != kind and (kind, new[name][0]) != ("KEYWORD_ONLY", "POSITIONAL_OR_KEYWORD"):
            yield f"{name} is passed otherwise"
        if kind.startswith("POSITIONAL") and list(new).index(name) != place:
            yield f"{name} has moved"
        if default not in (REQUIRED, new[name][1]):
            yield f"{name} has another default"
    for name, (kind, default) in new.items():
        if name not in old and default == REQUIRED and not kind.startswith("VAR"):
            yield f"{name} is new and required"


@pytest.mark.parametrize(
    ("new", "broken"),
    [
        (lambda a, b=1, *, c=2: 0, False),
        (lambda a=0, b=1, c=2, d=3, **more: 0, False),
        (lambda a, d=0, b=1, *, c=2: 0, True),
        (lambda a, b=2, *, c=2: 0, True),
        (lambda a, *, b=1, c=2: 0, True),
        (lambda a, b=1, *, c=2, d: 0, True),
        (lambda x, b=1, *, c=2: 0, True),
    ],
)
def test_only_optional_additions_fit(new, broken):
    assert any(breaks(surface.parameters(lambda a, b=1, *, c=2: 0), surface.parameters(new))) == broken


@pytest.mark.parametrize("path", PYTHON["imports"])
def test_a_name_is_imported_from_where_it_was(path):
    assert surface.imported(path).__name__ == path.rpartition(".")[2]


def test_calls_take_what_they_took(api):
    assert sorted({*PYTHON["attributes"], *PYTHON["calls"]} - {*api["attributes"], *api["calls"]}) == []
    assert [(path, why) for path, old in PYTHON["calls"].items() for why in breaks(old, api["calls"][path])] == []


@pytest.mark.parametrize("part", ["classes", "errors"])
def test_records_keep_their_fields_and_errors_their_bases(api, part):
    assert [
        (cls, name) for cls, old in PYTHON[part].items() for name in old if name not in api[part].get(cls, ())
    ] == []


@pytest.mark.parametrize("command", RELEASED["commands"])
def test_a_command_takes_what_it_took(command):
    old, new = RELEASED["commands"][command], surface.commands()[command]
    assert old.keys() <= new.keys()
    assert [name for name in new.keys() - old.keys() if new[name]["default"] == REQUIRED] == []
    for name, was in old.items():
        assert was["default"] in (REQUIRED, new[name]["default"]), name
        assert new[name]["takes"] == was["takes"], name
        assert not new[name]["choices"] or set() < set(was["choices"]) <= set(new[name]["choices"]), name


def test_settings_keep_their_defaults():
    today = surface.settings()
    assert {name: today.get(name, "gone") for name in RELEASED["settings"]} == RELEASED["settings"]


@pytest.mark.parametrize("name", [*RELEASED["settings"], "home"])
def test_a_setting_is_read_from_its_variable(name, monkeypatch):
    default = RELEASED["settings"].get(name)
    other = str(not default) if isinstance(default, bool) else "other"
    if type(default) in (int, float):
        other = str(abs(int(default) - 1))
    variable = f"OPENAI_{name}" if name in ("base_url", "api_key") else f"CLUES_{name}"
    before = getattr(Settings(), name)
    monkeypatch.setenv(variable.upper(), {"answers": "judge", "defaults": "elderly=75"}.get(name, other))
    assert getattr(Settings(), name) != before


def test_commands_print_the_keys_that_they_printed(workbench, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    saved = work.kept("work")
    today = work.printed_keys(saved["runs"])
    assert [(line, key) for line, keys in saved["printed"].items() for key in keys if key not in today[line]] == []


def test_the_connection_test_prints_the_keys_that_it_printed(endpoint):
    status, printed = work.clues("connection")
    assert status == 0
    assert work.keys(printed) >= {".findings[].feature", ".findings[].supported", ".findings[].detail"}
