"""A program written against a release keeps working. Additions pass, as long as they are optional."""

import pytest

from clues_core import Settings, Workbench
from tests.release import surface, work
from tests.release.surface import REQUIRED

RELEASES = work.KEPT, work.V2
SURFACES = {release.name: work.kept("surface", release) for release in RELEASES}
SETTINGS = {name: default for pinned in SURFACES.values() for name, default in pinned["settings"].items()}
OTHER_VALUES = {"answers": "judge", "defaults": "elderly=75", "demo": "1", "model_writes": "definitions"}
NEW_DEFAULTS = {"'HuggingFaceTB/SmolLM2-1.7B-Instruct'": "'HuggingFaceTB/SmolLM3-3B'"}  # changed on purpose
each_release = pytest.mark.parametrize("pinned", SURFACES.values(), ids=list(SURFACES))


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    with Workbench(home=tmp_path_factory.mktemp("api"), store=None) as workbench:
        return surface.python_api(workbench)


@pytest.fixture(scope="module")
def commands():
    return surface.commands()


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


@each_release
def test_a_name_is_imported_from_where_it_was(pinned):
    for path in pinned["python"]["imports"]:
        assert surface.imported(path).__name__ == path.rpartition(".")[2]


@each_release
def test_calls_take_what_they_took(api, pinned):
    was = pinned["python"]
    assert sorted({*was["attributes"], *was["calls"]} - {*api["attributes"], *api["calls"]}) == []
    assert [(path, why) for path, old in was["calls"].items() for why in breaks(old, api["calls"][path])] == []


@each_release
@pytest.mark.parametrize("part", ["classes", "errors"])
def test_records_keep_their_fields_and_errors_their_bases(api, pinned, part):
    was = pinned["python"][part]
    assert [(cls, name) for cls, old in was.items() for name in old if name not in api[part].get(cls, ())] == []


@each_release
def test_a_command_takes_what_it_took(commands, pinned):
    for command, old in pinned["commands"].items():
        new = commands[command]
        assert old.keys() <= new.keys(), command
        assert [name for name in new.keys() - old.keys() if new[name]["default"] == REQUIRED] == [], command
        for name, was in old.items():
            assert NEW_DEFAULTS.get(was["default"], was["default"]) in (REQUIRED, new[name]["default"]), (command, name)
            assert new[name]["takes"] == was["takes"], (command, name)
            assert not new[name]["choices"] or set() < set(was["choices"]) <= set(new[name]["choices"]), (command, name)


@each_release
def test_settings_keep_their_defaults(pinned):
    today = surface.settings()
    assert {name: today.get(name, "gone") for name in pinned["settings"]} == pinned["settings"]


@pytest.mark.parametrize("name", [*SETTINGS, "home"])
def test_a_setting_is_read_from_its_variable(name, monkeypatch):
    default = SETTINGS.get(name)
    other = str(not default) if isinstance(default, bool) else "other"
    if type(default) in (int, float):
        other = str(abs(int(default) - 1))
    variable = f"OPENAI_{name}" if name in ("base_url", "api_key") else f"CLUES_{name}"
    before = getattr(Settings(), name)
    monkeypatch.setenv(variable.upper(), OTHER_VALUES.get(name, other))
    assert getattr(Settings(), name) != before


def test_commands_print_the_keys_that_they_printed(workbench, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    today = work.printed_keys(work.kept("work")["runs"])
    for release in RELEASES:
        printed = work.kept("work", release)["printed"]
        assert [(line, key) for line, keys in printed.items() for key in keys if key not in today[line]] == []


def test_the_connection_test_prints_the_keys_that_it_printed(endpoint):
    status, printed = work.clues("connection")
    assert status == 0
    assert work.keys(printed) >= {".findings[].feature", ".findings[].supported", ".findings[].detail"}
