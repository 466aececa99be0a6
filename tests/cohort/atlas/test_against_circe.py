"""Our rows are Circe's, for imported cohorts and for exported ones."""

import json
import random
from contextlib import closing

import duckdb
import pytest

from clues_core.authors.planner.author import planner_of
from clues_core.authors.planner.exporting import as_atlas
from clues_core.cohort.atlas import read
from clues_core.omop.demo import write_demo
from tests.cohort.atlas.made import FEATURES
from tests.cohort.atlas.oracle import all_rows, compared, library, opened, our_sql, reading, run, shared_databases


@pytest.fixture(scope="module")
def cohorts(public_data):
    return library(public_data)


def sample(cohorts, count, seed):
    """Half of them with criteria beside the entry. Circe takes long to write the few largest."""
    rng, sizes = random.Random(seed), {number: text.count('"Occurrence"') for number, text in cohorts.items()}
    kinds = ([n for n, size in sizes.items() if size in own] for own in (range(1), range(1, 10)))
    return {number: cohorts[number] for own in kinds for number in rng.sample(own, count // 2)}


def test_the_whole_library_imports(cohorts):
    assert len(cohorts) > 800
    assert [number for number, text in cohorts.items() if not read(text).cohort.entry.atlas] == []


@pytest.mark.parametrize("feature", FEATURES)
def test_a_feature_gives_circes_rows(circe, tmp_path, feature):
    rows = compared(circe, FEATURES[feature], 1, tmp_path)
    assert rows.ours == rows.circe == rows.exported != []


def test_a_sample_of_the_library_gives_circes_rows(circe, cohorts, tmp_path, fuzz):
    filled = 0
    for path, numbers in shared_databases(sample(cohorts, 16 * fuzz, 1), tmp_path):
        with opened(path, tmp_path) as database, reading(path, threads=1) as connection:
            for number in numbers:
                rows = all_rows(circe, cohorts[number], database, connection.execute)
                assert rows.ours == rows.circe == rows.exported, number
                filled += bool(rows.ours)
    assert filled >= 12 * fuzz


def test_postgresql_gives_circes_rows(circe, cohorts, postgres_url, tmp_path):
    import psycopg

    made = dict(enumerate((FEATURES[name] for name in ("censoring and its window", "exposure with a supply")), 5000))
    chosen = sample(cohorts, 4, 2) | made
    for path, numbers in shared_databases(chosen, tmp_path):
        url = postgres_url()
        with closing(psycopg.connect(url, autocommit=True)) as connection, duckdb.connect(path) as source:
            for (table,) in source.execute("SHOW TABLES").fetchall():
                rows = source.table(table)
                columns = ", ".join(f"{name} {kind}" for name, kind in zip(rows.columns, rows.types, strict=True))
                connection.execute(f"CREATE TABLE {table} ({columns.replace('DOUBLE', 'FLOAT8')})")
                with connection.cursor().copy(f"COPY {table} FROM STDIN") as copy:
                    for row in rows.fetchall():
                        copy.write_row(row)
            connection.execute("ANALYZE; SET jit = off")
            with opened(url, tmp_path) as database:
                for number in numbers:
                    found = all_rows(circe, chosen[number], database, connection.execute, "postgresql", "public")
                    assert found.ours == found.circe == found.exported != [], number


def test_translating_circes_script_in_pieces_changes_nothing(circe):
    text = FEATURES["censoring and its window"]
    whole, pieces = (["".join(s.split()) for s in circe.statements(text, whole=whole)] for whole in (True, False))
    assert pieces == whole


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exported")
    write_demo(folder / "demo.duckdb", 2000)
    with opened(folder / "demo.duckdb", folder) as database, reading(folder / "demo.duckdb") as connection:
        yield database, connection


QUESTIONS = [
    "How many women over 40 have hypertension but no asthma?",
    "How many new users of metformin had type 2 diabetes in the 365 days before?",
    "How many patients had an HbA1c above 7 after their first diagnosis of type 2 diabetes?",
    "How many patients have at least 2 diagnoses of hypertension at least 30 days apart?",
    "How many patients were hospitalized with pneumonia in 2018?",
    "How many patients have asthma or COPD?",
    "How many patients are female?",
    "How many patients had a glucose above 7 mmol/L?",
    "How many patients with hypertension had a glucose between 100 and 125 mg/dL?",
    "What is the incidence of stroke in new users of lisinopril while on treatment?",
]


@pytest.mark.parametrize("question", QUESTIONS)
def test_circe_gives_our_rows_for_a_question_or_the_export_says_how_many_differ(circe, demo, question):
    database, connection = demo
    definition = planner_of(database).read(question).definition
    exported = as_atlas(definition, database)
    ours = set(connection.execute(our_sql(definition, database)).fetchall())
    theirs = set(run(circe.statements(exported.json), connection.execute))
    apart = {subject for subject, *_ in ours ^ theirs}
    said = [int(word) for notice in exported.notices for word in notice.message.split() if word.isdigit()]
    assert ours and sum(said) == len(apart) <= len(ours) // 20
    editor = {"CONCEPT_CLASS_ID", "STANDARD_CONCEPT_CAPTION", "INVALID_REASON_CAPTION", "DOMAIN_ID", "VOCABULARY_ID"}
    for own in json.loads(exported.json)["ConceptSets"]:
        concepts = [item["concept"] for item in own["expression"]["items"]]
        assert all(editor <= concept.keys() for concept in concepts)
        assert any(all(map(concept.get, editor)) for concept in concepts)  # the demo lacks one kind of stay
