import duckdb

from clues_core import Workbench
from clues_core.omop import database
from clues_core.omop.index import vocabulary
from tests.omop.site import clinic


def test_postgres_is_indexed_in_pages_and_runs_large_and_spanning_sets(served, tmp_path, monkeypatch):
    monkeypatch.setattr(database, "_WORTH_KEEPING", 10)
    monkeypatch.setattr(vocabulary, "_PAGE", 200)
    with duckdb.connect(clinic().write(tmp_path / "clinic.duckdb")) as connection:
        connection.execute("DELETE FROM concept_ancestor WHERE ancestor_concept_id = 1 AND descendant_concept_id = 1")
        connection.execute(f"EXPORT DATABASE '{tmp_path}/tables' (FORMAT parquet)")
    expected = {"took analgesics other than ibuprofen": 20, "have obesity": 27, "had a stroke": 10}
    with Workbench(**served("postgres", tmp_path / "tables")) as bench:
        for words, patients in expected.items():
            run = bench.ask(f"How many patients {words}?").run
            assert {sample.failure or sample.result.rows for sample in run.samples.values()} == {((patients,),)}
            assert [n.code for n in run.notices if not n.note] == ["neighbours"] * ("stroke" in words)
