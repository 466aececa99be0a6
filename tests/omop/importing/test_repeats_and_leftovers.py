import subprocess
import sys

import pytest

from clues_core import Refused, Workbench
from clues_core.errors import Unreachable
from clues_core.omop.importing import import_export
from clues_core.omop.leftovers import draft_folder, remember
from clues_core.warehouse import open_warehouse


def ids(first, last, header="measurement_id,person_id"):
    return "\n".join([header, *(f"{n},1" for n in range(first, last + 1))])


@pytest.mark.parametrize(
    "files",
    [
        {"measurement_20240101.csv": ids(1, 9), "measurement_20240601.csv": ids(9, 20)},
        {"measurement_1.csv": ids(1, 9), "measurement_2.csv": ids(30, 40), "measurement_3.csv": ids(1, 20)},
        {
            "death_1.csv": ids(1, 9, "person_id,cause_concept_id"),
            "death_2.csv": ids(1, 9, "person_id,cause_concept_id"),
        },
        {f"concept_ancestor_{n}.csv": ids(1, 9, "ancestor_concept_id,descendant_concept_id") for n in (1, 2)},
    ],
)
def test_two_exports_of_a_table_are_refused(export, tmp_path, files):
    with pytest.raises(Refused, match=f"{min(files)} and {max(files)} .* would double"):
        import_export(export(files), tmp_path / "out" / "omop.duckdb")
    assert list((tmp_path / "out").iterdir()) == []


@pytest.mark.parametrize(("names", "first", "warned"), [(("20240101", "20240601"), 10, False), (("1", "2"), 9, True)])
def test_real_parts_are_joined(export, tmp_path, names, first, warned):
    files = {f"measurement_{names[0]}.csv": ids(1, 9) + "\n1,1", f"measurement_{names[1]}.csv": ids(first, first + 9)}
    report = import_export(export(files), tmp_path / "omop.duckdb")
    assert report.tables[0].rows == 20
    assert any(note.code == "parts-overlap" for note in report.notes) == warned


def test_the_next_start_removes_a_killed_import_and_spares_a_live_one(export, tmp_path):
    home, place = tmp_path / "home", tmp_path / "elsewhere"
    remember(home, place)
    dies = (
        "import os, sys, pathlib; from clues_core.omop.importing import import_export; "
        "import_export(*map(pathlib.Path, sys.argv[1:]), progress=lambda *_: os._exit(9))"
    )
    subprocess.run(
        [sys.executable, "-c", dies, export({"measurement.csv": ids(1, 9)}), place / "a.duckdb"], check=False
    )
    assert len(list(place.iterdir())) == 1
    (home / "databases").mkdir()
    with draft_folder(home / "databases") as live:
        (live / "draft.duckdb").touch()
        Workbench(home=home).close()
        assert live.exists()
    assert list(place.iterdir()) == []


@pytest.mark.parametrize(("file", "given"), [("cdm/PERSON.CSV", "."), ("omop.zip", "omop.zip")])
def test_an_export_given_as_the_database_leads_to_the_import(export, file, given):
    with pytest.raises(Unreachable, match="clues import"):
        open_warehouse(export({file: "person_id"}) / given)
