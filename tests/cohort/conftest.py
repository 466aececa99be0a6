import pytest

from tests.tiny import TinyDatabase


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    """Makes a database from a few patients, once for all the tests that give the same. See tests/tiny.py."""
    made = {}

    def make(*patients, **options):
        if (key := repr((patients, options))) not in made:
            made[key] = TinyDatabase(tmp_path_factory.mktemp("tiny") / "tiny.duckdb", patients, **options)
        return made[key]

    yield make
    for database in made.values():
        database.warehouse.close()
