import threading
from concurrent.futures import ThreadPoolExecutor

import duckdb
import pytest

from clues_core.errors import Cancelled, QueryFailed, QueryTimedOut, Unreachable
from clues_core.warehouse import DuckWarehouse

ENDLESS = "SELECT SUM(HASH(i)) FROM range(100000000000000) t(i)"


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "it's.duckdb"
    with duckdb.connect(path) as connection:
        connection.execute("CREATE TABLE person AS SELECT i AS person_id FROM range(10) t(i)")
    return path


def test_a_query_is_stopped_at_the_time_limit(file):
    with pytest.raises(QueryTimedOut, match="CLUES_QUERY_SECONDS"):
        DuckWarehouse(file, seconds=0.1).run(ENDLESS)


def test_cancel_stops_one_query_and_not_the_next(file):
    warehouse, cancel = DuckWarehouse(file), threading.Event()
    threading.Timer(0.1, cancel.set).start()
    with pytest.raises(Cancelled):
        warehouse.run(ENDLESS, cancel)
    assert warehouse.run("SELECT COUNT(*) FROM person").rows == ((10,),)


@pytest.mark.parametrize(("cap", "truncated"), [(9, True), (10, False)])
def test_the_row_cap_is_reported(file, cap, truncated):
    table = DuckWarehouse(file, max_rows=cap).run("SELECT * FROM person")
    assert (len(table.rows), table.truncated) == (cap, truncated)


@pytest.mark.parametrize(
    "sql", ["DELETE FROM person", "SELECT 1; DROP TABLE person", "COPY person TO '{out}'", "FROM read_csv('{csv}')"]
)
def test_only_the_tables_can_be_read_and_nothing_written(file, tmp_path, sql):
    out, csv, before = tmp_path / "out.csv", tmp_path / "other.csv", file.read_bytes()
    csv.write_text("a\n1\n")
    with pytest.raises(QueryFailed):
        DuckWarehouse(file).run(sql.format(out=out, csv=csv))
    assert file.read_bytes() == before
    assert not out.exists()


def test_a_parquet_folder_has_a_table_per_file_or_subfolder(tmp_path):
    (tmp_path / "death").mkdir()
    for name in ("PERSON.parquet", "death/a.parquet", "death/b.parquet"):
        duckdb.connect().sql("SELECT 1 AS person_id").write_parquet(str(tmp_path / name))
    warehouse = DuckWarehouse(tmp_path)
    assert set(warehouse.tables) == {"person", "death"}
    assert warehouse.run("SELECT COUNT(*) FROM person JOIN death USING (person_id)").rows == ((2,),)


def with_parquet(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        duckdb.connect().sql("SELECT 1 AS person_id").write_parquet(str(folder / name))
    return folder


@pytest.mark.parametrize(
    "names",
    [
        ("death.1.parquet", "death.2.parquet"),
        ("death/a.parquet", "death/b.parquet", "death/_temporary/0/b.parquet", "death/.staging/b.parquet"),
        ("death/_year=2020/a.parquet", "death/_year=2021/a.parquet"),
    ],
)
def test_each_finished_part_is_read_once(tmp_path, names):
    assert DuckWarehouse(with_parquet(tmp_path, *names)).run("SELECT COUNT(*) FROM death").rows == ((2,),)


@pytest.mark.parametrize("copy", ["death.old.parquet", "death.2020.parquet", "death/part-0.parquet"])
def test_two_copies_of_a_table_are_refused(tmp_path, copy):
    with pytest.raises(Unreachable, match="could double"):
        DuckWarehouse(with_parquet(tmp_path, "death.parquet", copy))


def test_a_delta_table_is_read_only_while_nothing_was_removed_from_it(tmp_path):
    log = with_parquet(tmp_path, "death/a.parquet", "death/b.parquet") / "death" / "_delta_log"
    log.mkdir()
    (log / "0.json").write_text('{"add":{"path":"a.parquet"}}\n{"add":{"path":"b.parquet"}}\n')
    assert DuckWarehouse(tmp_path).run("SELECT COUNT(*) FROM death").rows == ((2,),)
    (log / "1.json").write_text('{"commitInfo":{}}\n{"remove":{"path":"a.parquet"}}\n')
    with pytest.raises(Unreachable, match="deleted rows"):
        DuckWarehouse(tmp_path)


def test_cells_keep_their_values(file):
    table = DuckWarehouse(file).run("SELECT 9007199254740993, DATE '2020-01-02', 1 / 0, 1.5, NULL")
    assert table.rows == ((9007199254740993, "2020-01-02", "inf", 1.5, None),)


def test_threads_get_their_own_results(file):
    warehouse = DuckWarehouse(file)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda n: warehouse.run(f"SELECT {n}").rows[0][0], range(40))) == list(range(40))


@pytest.mark.parametrize("name", ["absent.duckdb", "notes.txt", "."])
def test_what_is_not_a_database_is_unreachable(tmp_path, name):
    (tmp_path / "notes.txt").write_text("not a database")
    with pytest.raises(Unreachable):
        DuckWarehouse(tmp_path / name)
