import json
import shutil
import sys

import pytest

from clues_core.cli.main import main

PERSON = "person_id,year_of_birth,birth_datetime\n" + "".join(f"{n},1950,01/02/1950\n" for n in range(7))


@pytest.fixture
def export(tmp_path):
    (folder := tmp_path / "export").mkdir()
    (folder / "person.csv").write_text(PERSON)
    (folder / "concept.csv").write_text("concept_id,concept_name\n1,Asthma\n")
    (folder / "![x](y).csv").write_text("")
    return folder


def test_import_then_connect(visit, export):
    page = visit("data").wait_for("3,000").fill("Folder or zip", str(export)).click("Import")
    page.wait_for("person.csv, line 2, column birth_datetime")
    assert "under “Dates such as 01/02/2020”" in page.text and "--dates" not in page.text
    next(box for box in page.app.selectbox if box.label.startswith("Dates")).set_value("dmy")
    page.click("Import").wait_for("![x](y).csv: Left out")
    assert page.app.dataframe[-1].value.to_dict("list") == {"Table": ["concept", "person"], "Rows": ["<5", "7"]}
    page.click("Connect it").wait_for("omop has 7 persons").wait_for("No concept hierarchy")
    assert "3,000" not in page.text


def test_the_source_goes_by_the_name_of_its_file(visit, demo_database, monkeypatch, tmp_path):
    monkeypatch.setenv("CLUES_DATABASE", str(shutil.copy(demo_database, tmp_path / "North site.duckdb")))
    text = visit("data").wait_for("Records from").text
    assert "Source\nNorth site\n" in text and "North site (synthetic)" in text


def test_a_source_that_fails_its_test_is_not_connected(visit, tmp_path):
    page = visit("data").fill("DuckDB file, or folder of Parquet tables", str(tmp_path / "absent")).click("Connect")
    assert "3,000" in page.wait_for("does not exist").wait_for("Records from").text


def test_the_command(export, tmp_path, monkeypatch, capsys):
    def clues(*options):
        monkeypatch.setattr(sys, "argv", ["clues", "import", str(export), "--to", str(tmp_path / "o.duckdb"), *options])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, "".join(capsys.readouterr())

    assert clues()[0] == 2
    assert [table["rows"] for table in json.loads(clues("--dates", "mdy", "--json")[1])["tables"]] == [1, 7]
    assert "already exists" in clues("--dates", "mdy")[1]
    status, text = clues("--dates", "dmy", "--replace")
    assert status == 0 and "Warning (![x](y).csv): Left out" in text


def test_an_export_given_to_connect_fills_in_the_import(visit, export):
    page = visit("data").fill("DuckDB file, or folder of Parquet tables", str(export)).click("Connect")
    assert "is an export" in page.text
    assert page.app.text_input(key="import-source").value == str(export)
