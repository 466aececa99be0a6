"""What a user can do with saved work, reduced to its numbers. The release and today's code run the same steps."""

import json
import lzma
import shutil
import sqlite3
import sys
import tarfile
from contextlib import closing, contextmanager, redirect_stdout
from io import StringIO
from pathlib import Path
from tempfile import gettempdir
from unittest.mock import patch

import duckdb
from filelock import FileLock

from clues_core.cli.main import main
from tests.scripted import ScriptedEndpoint

KEPT, V2 = (Path(__file__).with_name(release) for release in ("v1", "v2"))
DATABASE = "demo-v1.duckdb"  # the release's name for the demo, where its replays look
_PORT = 28417  # a job's checkpoints hold only for the address that was asked
COUNT = "SELECT COUNT(*) AS patients FROM person"
DOCUMENT = {
    "question": "How many patients are there?",
    "dialect": "postgres",
    "interpretations": [
        {"text": "Everybody", "sql": [COUNT, f"{COUNT} WHERE year_of_birth > 1980", "SELECT age FROM person"]},
        {
            "text": "Those with asthma",
            "sql": [
                "SELECT COUNT(DISTINCT person_id) AS patients FROM condition_occurrence "
                "WHERE condition_concept_id IN (concept_set('condition', 'asthma'))"
            ],
        },
    ],
}
BATCH = b"How many women have asthma?\nWhy is the sky blue?\nHow many men took lisinopril?\n"


def kept(name, release=KEPT):
    return json.loads(lzma.decompress((release / f"{name}.json.xz").read_bytes()))


def write(name, value, release=KEPT):
    (release / f"{name}.json.xz").write_bytes(lzma.compress(json.dumps(value).encode()))


def unpack_database(folder):
    with tarfile.open(KEPT / "database.tar.xz") as archive, duckdb.connect(folder / DATABASE) as database:
        for member in archive:
            file = folder / member.name
            file.write_bytes(archive.extractfile(member).read())
            database.execute(f"CREATE TABLE {file.stem} AS FROM read_parquet(?)", [str(file)])
    return folder / DATABASE


def unpack_home(home, database, release=KEPT):
    """The home folder as the release left it."""
    home.mkdir(exist_ok=True)
    shutil.copy(database, home / DATABASE)
    with closing(sqlite3.connect(home / "store.sqlite")) as store:
        store.executescript(f"PRAGMA synchronous = OFF; {kept('store', release)}")
    return home


@contextmanager
def model():
    with FileLock(Path(gettempdir(), f"clues-test-{_PORT}.lock")), ScriptedEndpoint(port=_PORT) as endpoint:
        endpoint.interpret = {"ambiguities": ["Who?"], "score": 0.05, "candidates": ["Everybody.", "The young."]}
        endpoint.sql = lambda request: f"{COUNT} WHERE year_of_birth > {1990 if 'young' in request.last else 1800}"
        yield endpoint


def numbers(review):
    """Per interpretation, the distinct results of its samples. A route may come or go, but not a result.

    Survival has gained columns after those of the release.
    """

    def rows(table):
        width = table.columns.index("at_risk") + 1 if "percent_surviving" in table.columns else None
        cells = [[float(f"{c:.9g}") if isinstance(c, float) else c for c in row[:width]] for row in table.rows]
        return json.dumps(sorted(cells, key=str))

    return [
        sorted({rows(sample.result) if sample.result else "failed" for sample in interpretation.samples})
        for interpretation in review.run.interpretations
    ]


def ran(workbench, draft):
    return numbers(workbench.run(draft.id))


def traced(workbench, run_id, index):
    impact, funnel = workbench.evidence.impact(run_id, index), workbench.evidence.funnel(run_id, index)
    return {
        "answer": impact.answer,
        "impact": {f"{lever.key}={o.value}": o.answer for lever in impact.levers for o in lever.outcomes},
        "funnel": [[step.persons, step.records] for step in funnel.steps],
    }


def named_cohorts(workbench):
    return {
        one.name: {
            "version": one.version,
            "definition": workbench.cohorts.definition(one.name).model_dump(mode="json"),
            "patients": numbers(workbench.ask(f"How many patients are in {one.name}?"))[0],
        }
        for one in workbench.cohorts.saved()
    }


def clues(*arguments):
    """The exit status and the JSON of a command."""
    with patch.object(sys, "argv", ["clues", *map(str, arguments), "--json"]), redirect_stdout(StringIO()) as out:
        try:
            main()
        except SystemExit as stopped:
            return stopped.code, json.loads(out.getvalue() or "null")
    raise AssertionError("The command gave no exit status.")


def keys(value, path=""):
    if isinstance(value, dict):
        return {found for key, inner in value.items() for found in (f"{path}.{key}", *keys(inner, f"{path}.{key}"))}
    return {found for inner in value for found in keys(inner, f"{path}[]")} if isinstance(value, list) else set()


def printed_keys(runs):
    """Runs the commands in the current folder, and gives the keys that each printed."""
    files = {
        "in.json": json.dumps(DOCUMENT),
        "m.json": '{"w_ii": [[1]], "w_rr": [[1, 0], [0, 1]], "owner": [0, 0]}',
        "a.sql": COUNT,
        "b.sql": f"{COUNT} WHERE person_id > 1",
        "questions.txt": BATCH.decode(),
        "person.csv": "person_id,gender_concept_id,year_of_birth\n1,8532,1970\n",
    }
    Path("in").mkdir()
    for name, text in files.items():
        Path("in", name).write_text(text, encoding="utf-8")
    ours = f"{runs['external']} --reviewer Ann"
    lines = [
        ("ask", "How many patients over 18 have asthma?"),
        "assess in/in.json",
        f"show {runs['model']}",
        f"show {runs['replay']}",
        f"rerun {runs['approved']}",
        f"claim {ours}",
        "queue",
        f"release {ours}",
        f"return {ours} --note Why?",
        f"reply {runs['external']} --asker Bo --note Because.",
        f"approve {ours} --sample 1.1 --note Checked.",
        "library",
        f"export {runs['external']} --to out.zip",
        f"verify {runs['external']}",
        f"withdraw {ours} --note Early.",
        f"edit {ours} --sample 1.3 --sql in/a.sql",
        f"reject {runs['rejectable']} --reviewer Ann --note No.",
        "score in/m.json",
        "diff in/a.sql in/b.sql",
        "batch in/questions.txt --check",
        "batch in/questions.txt",
        "replay",
        "vagueness --saved examples --tokens",
        "evaluate --example --limit 3",
        "evaluate",
        "calibrate --save Ours",
        "calibrate --list",
        "demo --persons 20 --to demo.duckdb",
        "import in --to imported.duckdb",
        # From the second release on.
        f"cohort save {runs['approved']} --name wheezers",
        "cohort export wheezers --as atlas --to atlas.json",
        "cohort import atlas.json --name imported",
        "cohort list",
        "cohort compare wheezers imported",
        "ask --definition atlas.json --table1",
        ("ask", "only women", "--after", runs["approved"]),
        ("ask", "How many zorbly patients were newly diagnosed with hypertension?", "--closest"),
        ("ask", "Incidence of type 2 diabetes in new users of lisinopril versus atorvastatin"),
    ]
    found = {}
    for line in lines:
        arguments = line.split() if isinstance(line, str) else line
        status, printed = clues(*arguments)
        assert status == 0, arguments
        found[" ".join(arguments)] = sorted(keys(printed))
    return found
