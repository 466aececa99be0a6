import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import duckdb
import pytest

from clues_core.errors import Cancelled, QueryFailed, Refused
from clues_core.omop import database as opening
from clues_core.omop.database import Database
from clues_core.omop.index import files, vocabulary
from clues_core.omop.spelling import key_of_stems, name_key, stems_of, words_of
from clues_core.settings import Settings
from tests.omop.site import clinic


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return clinic().write(tmp_path_factory.mktemp("clinic") / "clinic.duckdb")


@pytest.fixture
def path(original, tmp_path, monkeypatch):
    """Treated as a large database: kept on disk, and read in pages."""
    monkeypatch.setattr(opening, "_WORTH_KEEPING", 10)
    monkeypatch.setattr(vocabulary, "_PAGE", 200)
    return shutil.copy(original, tmp_path / "own.duckdb")


@pytest.fixture
def builds(monkeypatch):
    calls, copy = [], files.copy_vocabulary
    monkeypatch.setattr(files, "copy_vocabulary", lambda *given: calls.append(1) or copy(*given))
    return calls


def found(path, domain="drug", text="ibuprofen"):
    database = Database(Settings(database=str(path)))
    with closing(database.warehouse):
        ids = database.vocabulary.resolve(domain, text).concept_ids
        return len(ids), database.vocabulary.patients.of(ids)


def edit(path, statement):
    with duckdb.connect(str(path)) as connection:
        connection.execute(statement)


def test_it_is_built_once_for_a_vocabulary_and_follows_the_data(path, builds):
    with ThreadPoolExecutor(3) as pool:
        assert set(pool.map(found, [path] * 3)) == {(151, 30)}
    edit(path, "UPDATE drug_exposure SET drug_concept_id = 20001 WHERE drug_concept_id = 20007 AND person_id < 20")
    edit(path, "DELETE FROM drug_exposure WHERE drug_concept_id = 20007")
    assert (found(path), len(builds)) == ((151, 5), 1)
    edit(path, "UPDATE concept SET concept_name = 'Podagra' WHERE concept_id = 67")
    assert (found(path, "condition", "podagra"), len(builds)) == ((1, 6), 2)


def test_a_lookup_asks_nothing_of_the_warehouse(path):
    found(path)
    database = Database(Settings(database=str(path)))
    database.index.prepare()
    database.warehouse.close()
    assert database.vocabulary.resolve("condition", "strokes").concept_ids == (62,)
    assert database.vocabulary.near("ibuprofn")[0].id == 20_000


def test_a_stopped_killed_or_damaged_build_is_made_again(path, builds):
    folder = Settings().home / "terms"

    def stop(done, total, message):
        if done:
            raise Cancelled(message)

    database = Database(Settings(database=str(path)))
    with closing(database.warehouse), pytest.raises(Cancelled):
        files.lasting(database.warehouse, folder, "data", stop, trust=True)
    killed = (
        "import os, pathlib, sys; from clues_core.omop.index import files\n"
        "files._build(pathlib.Path(sys.argv[1]), lambda into: into.execute('CREATE TABLE concept (a)') and "
        "into.commit() or os._exit(9), print)"
    )
    assert subprocess.run([sys.executable, "-c", killed, folder / "vocabulary-0.sqlite"], check=False).returncode == 9
    assert [file.name for file in folder.iterdir() if file.suffix != ".lock"] == ["vocabulary.part"]
    assert found(path) == (151, 30)
    (whole,) = folder.glob("vocabulary*[et]")
    whole.write_bytes(whole.read_bytes()[:8192])
    assert (found(path), len(builds)) == ((151, 30), 3)


def test_ids_held_as_decimals_and_odd_marks_in_a_search_do_no_harm(path):
    edit(path, "ALTER TABLE concept ALTER concept_id TYPE DECIMAL(38, 0)")
    edit(path, "ALTER TABLE drug_exposure ALTER drug_concept_id TYPE DECIMAL(38, 0)")
    assert found(path) == (151, 30)
    database = Database(Settings(database=str(path)))
    with closing(database.warehouse):
        assert [c.id for c in database.vocabulary.near("(MS)")] == [64, 66]
        assert not any(database.vocabulary.near(text) for text in ("(XQ)", "“a/b”", "NEAR(", "*", "\0", ""))


def test_a_query_that_fails_is_named(path):
    edit(path, "ALTER TABLE observation ALTER observation_concept_id TYPE TEXT USING 'none'")
    with pytest.raises(QueryFailed, match=r"could not be built.*in observation failed"):
        found(path)


def test_a_folder_that_cannot_be_written_is_named(path):
    (home := Settings().home).mkdir(exist_ok=True)
    (home / "terms").write_text("in the way")
    with pytest.raises(Refused, match="term index could not be written"):
        found(path)


@pytest.mark.parametrize(
    "name", ["Alzheimer’s disease (disorder)", 'Type II "brittle" diabetes', "0.5 MG/ML 1,000 - 2", "Allergy to eggs"]
)
def test_the_index_keys_a_name_as_a_question_does(name):
    assert key_of_stems(stems_of(name)) == name_key(words_of(name))
