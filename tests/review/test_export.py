import csv
import hashlib
import io
import json
import zipfile
from html.parser import HTMLParser

import openpyxl
import pytest

from clues_core import Refused, Workbench, verify_package

MARKUP = '<img src="http://127.0.0.1:9/x.png"><script>1</script>'


def unpacked(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


class Page(HTMLParser):
    def __init__(self, content):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(content.decode())

    def handle_starttag(self, tag, attributes):
        self.tags |= {tag, *(name for name, _ in attributes)}

    def handle_data(self, data):
        self.text += data


def test_text_stays_text(workbench, document):
    sql = f"""SELECT '=1+1' AS "@x", '36.10' AS code, '{MARKUP}' AS m, 9007199254740993 AS id, -7 AS n"""
    run = workbench.assess(document([sql] * 2, question=MARKUP)).id
    workbench.approve(run, "1.1", f"A {MARKUP}", MARKUP)
    files = unpacked(workbench.audit.package(run))
    page = Page(files["report.html"])
    assert "svg" in page.tags
    assert not page.tags & {"script", "img", "link", "src", "href"}
    assert all(text in page.text for text in (sql, f"Their note: {MARKUP}", "self-declared"))
    header, row = csv.reader(io.StringIO(files["result.csv"].decode()))
    assert (header[0], row) == ("'@x", ["'=1+1", "36.10", MARKUP, "9007199254740993", "-7"])
    cells = openpyxl.load_workbook(io.BytesIO(files["result.xlsx"])).active[2]
    assert [cell.value for cell in cells] == ["=1+1", "36.10", MARKUP, "9007199254740993", -7]
    assert cells[0].data_type == "s"
    assert files["query.sql"].decode() == json.loads(files["record.json"])["approval"]["sql"] == sql


def test_no_file_holds_what_the_screen_hides(workbench, document):
    queries = [
        "SELECT COUNT(*) AS n, AVG(person_id) + 424240 AS mean FROM person WHERE person_id <= 3",
        "SELECT person_id + 424241 AS person_id FROM person WHERE person_id = 1",
        "SELECT CAST('x' || (424241 + person_id) AS INT) FROM person",
    ]
    run = workbench.assess(document(queries)).id
    with Workbench(min_cell=0) as unmasked:
        unmasked.approve(run, "1.1", "Reviewer A", "Fine")
        assert all(b"424242" in unpacked(unmasked.audit.package(run))[f"samples/1.{m}.csv"] for m in (1, 2))
    files = unpacked(workbench.audit.package(run))
    assert files["result.csv"] == b"n,mean\r\n<5,masked\r\n"
    assert b"hidden" in files["samples/1.2.csv"]
    assert not any(b"424242" in content for content in (*files.values(), *unpacked(files["result.xlsx"]).values()))


def test_concept_sets_are_listed_with_their_descendants(workbench):
    review = workbench.ask("How many patients have asthma?")
    files = unpacked(workbench.audit.package(review.id))
    rows = list(csv.DictReader(io.StringIO(files["concept_sets.csv"].decode("utf-8-sig"))))
    assert {int(row["concept_id"]) for row in rows} == set(review.run.interpretations[0].terms[0].concept_ids)
    assert all(row["concept_name"] for row in rows)
    assert "No query of this run is approved" in Page(files["report.html"]).text


@pytest.mark.parametrize(
    ("names", "old", "new", "new_sums", "words"),
    [
        (["report.html"], b"3,000", b"4,000", False, "report.html was edited"),
        (["record.json"], b"{", b"", False, "record.json was edited"),
        (["result.csv"], b"3000", b"4000", True, "result.csv is not what the record holds"),
        (["record.json"], b"Reviewer A", b"Reviewer B", True, "Event 2 was edited"),
        (["record.json", "result.csv", "samples/1.1.csv"], b"3000", b"4000", True, "result of query 1.1 changed"),
    ],
)
def test_an_altered_export_does_not_verify(workbench, run_in, tmp_path, names, old, new, new_sums, words):
    run = workbench.approve(run_in(None), "1.1", "Reviewer A").id
    files = unpacked(workbench.audit.package(run))
    for name in names:
        # A number only where it stands alone, since a hash or an id may have the same digits.
        changed = b"\n".join(
            line.replace(old, new) if old != b"3000" or line.strip() == old else line
            for line in files[name].split(b"\n")
        )
        if new_sums:
            before, after = (hashlib.sha256(content).hexdigest().encode() for content in (files[name], changed))
            files["SHA256SUMS"] = files["SHA256SUMS"].replace(
                before + b"  " + name.encode(), after + b"  " + name.encode()
            )
        files[name] = changed
    with zipfile.ZipFile(tmp_path / "altered.zip", "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    assert words in " ".join(cause.message for cause in verify_package(tmp_path / "altered.zip").causes)


def test_bad_paths_are_refused(workbench, run_in, tmp_path):
    run, taken = run_in(None), tmp_path / "taken.zip"
    taken.write_text("mine")
    for path, words in ((taken, "already exists"), (tmp_path / "absent" / "a.zip", "Cannot write")):
        with pytest.raises(Refused, match=words):
            workbench.audit.export(run, path)
    assert taken.read_text() == "mine"
    zipfile.ZipFile(tmp_path / "other.zip", "w").close()
    for name, words in (("taken.zip", "not a zip"), ("other.zip", "not an export"), ("absent.zip", "Cannot read")):
        with pytest.raises(Refused, match=words):
            verify_package(tmp_path / name)


def test_the_attrition_is_exported_as_the_screen_shows_it(workbench):
    run = workbench.ask("How many women over 18 have asthma?").id
    workbench.approve(run, "2.1", "Reviewer A")
    files, steps = unpacked(workbench.audit.package(run)), workbench.evidence.funnel(run, 1).steps
    assert [name for name in files if name.startswith("attrition/")] == ["attrition/2.csv"]
    rows = list(csv.DictReader(io.StringIO(files["attrition/2.csv"].decode())))
    assert [(row["step"], row["patients"]) for row in rows] == [(step.label, str(step.persons)) for step in steps]
    assert len(steps) > 2 and "Attrition of interpretation 2" in Page(files["report.html"]).text
    assert "All patients3,000" in Page(files["report.html"]).text
