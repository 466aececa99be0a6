"""Writes the zip, and reads one back with its faults."""

import hashlib
import io
import json
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from clues_core.errors import Refused
from clues_core.records import Record, Review
from clues_core.records.comparisons import Described
from clues_core.records.evidence import Funnel
from clues_core.review import chain
from clues_core.review.export import report, sheets
from clues_core.review.transitions import standing_of
from clues_core.settings import Settings
from clues_core.sql.parsing import excerpt

_RECORD, _SUMS = "record.json", "SHA256SUMS"
_MOST_BYTES = 500_000_000  # unpacked


class Contents(Record):
    """What verifying needs. It is the field `package` of record.json, whose other fields are the run's JSON."""

    format: Literal[1] = 1
    min_cell: int
    patient_rows: bool
    review: Review
    links: tuple[chain.Link, ...]


class Opened(NamedTuple):
    record: Contents | None
    faults: list[str]


def write(
    review: Review,
    links: Sequence[chain.Link],
    names: Mapping[int, str],
    settings: Settings,
    design: str = "",
    described: Sequence[Described] = (),
    cohorts: Mapping[str, bytes] | None = None,
    attrition: Mapping[int, Funnel] | None = None,
) -> bytes:
    """`design` is the design diagram, as HTML. `cohorts` are further files, by name."""
    attrition = attrition or {}
    contents = Contents(
        min_cell=settings.min_cell, patient_rows=settings.patient_rows, review=review, links=tuple(links)
    )
    files = {
        "report.html": report.render(review, settings.min_cell, design, described, attrition).encode(errors="replace"),
        **_queries(review),
        **_definitions(review),
        **{
            f"definitions/{flaw.interpretation + 1}-mended-{flaw.check}.json": flaw.mended.model_dump_json(
                indent=1
            ).encode()
            for flaw in review.run.flaws
        },
        **_described(described),
        **{f"attrition/{i + 1}.csv": sheets.as_csv(sheets.attrition_rows(f)) for i, f in attrition.items() if f.steps},
        **(cohorts or {}),
        "concept_sets.csv": sheets.as_csv(sheets.concept_rows(review.run, names)),
        _RECORD: json.dumps(review.to_json() | {"package": contents.model_dump(mode="json")}, indent=1).encode(),
    }
    if review.approval and (table := review.sample(review.approval.sample).result):
        notes = [[f"({change})"] for change in review.approved_caveats]
        files["result.xlsx"] = sheets.as_xlsx([*sheets.result_rows(table), *notes])
    files[_SUMS] = "".join(f"{_sum(content)}  {name}\n" for name, content in files.items()).encode()
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def read(path: Path) -> Opened:
    files = _unpack(path)
    if _RECORD not in files and _SUMS not in files:
        raise Refused(f"{path} is not an export of CLUES Workbench. Make one with `clues export`.")
    faults = list(_against_sums(files))
    try:
        contents = Contents.model_validate(json.loads(files[_RECORD])["package"])
    except (LookupError, TypeError, ValueError, RecursionError):
        if not faults:
            raise Refused(f"{path} has a record that this version cannot read. Upgrade CLUES Workbench.") from None
        return Opened(None, faults)
    return Opened(contents, faults or list(_against_record(contents, files)))


def _queries(review: Review) -> dict[str, bytes]:
    stems = [(f"samples/{label}", f"samples/{label}", label) for label in review.run.samples]
    files = {}
    for query, result, label in [("query", "result", review.approval.sample), *stems] if review.approval else stems:
        sample = review.run.samples[label]
        files[f"{query}.sql"] = sample.sql.encode(errors="replace")
        if sample.result:
            files[f"{result}.csv"] = sheets.as_csv(sheets.result_rows(sample.result))
    return files


def _definitions(review: Review) -> dict[str, bytes]:
    return {
        f"definitions/{number}.json": interpretation.definition.model_dump_json(indent=1).encode()
        for number, interpretation in enumerate(review.run.interpretations, start=1)
        if interpretation.definition
    }


def _described(described: Sequence[Described]) -> dict[str, bytes]:
    files = {}
    for number, found in enumerate(described, start=1):
        if found.comparison:
            files[f"comparisons/{number}.csv"] = sheets.as_csv(sheets.comparison_rows(found.comparison))
        if found.baseline:
            files[f"table1/{number}.csv"] = sheets.as_csv(sheets.baseline_rows(found.baseline))
    return files


def _unpack(path: Path) -> dict[str, bytes]:
    try:
        with zipfile.ZipFile(path) as archive:
            entries = [entry for entry in archive.infolist() if not entry.is_dir()]
            if sum(entry.file_size for entry in entries) > _MOST_BYTES:
                raise Refused(f"{path} unpacks to more than {_MOST_BYTES // 10**6} MB. Verify the run's id instead.")
            return {entry.filename: archive.read(entry) for entry in entries}
    except OSError as error:
        raise Refused(f"Cannot read {path} ({error.strerror}). Check the path.") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError):
        raise Refused(f"{path} is not a zip, or it is damaged. Copy it again, or export the run anew.") from None


def _against_sums(files: Mapping[str, bytes]) -> Iterator[str]:
    if _SUMS not in files:
        yield f"{_SUMS} is missing."
        return
    lines = (line.partition("  ") for line in files[_SUMS].decode(errors="replace").splitlines())
    sums = {name: saved for saved, _, name in lines}
    for name in sorted((sums.keys() | files.keys() | {_RECORD}) - {_SUMS}):
        if name not in files:
            yield f"{excerpt(name)} is missing."
        elif sums.get(name) != _sum(files[name]):
            yield f"{excerpt(name)} was {'edited' if name in sums else 'added'}."


def _against_record(contents: Contents, files: Mapping[str, bytes]) -> Iterator[str]:
    """The first link cannot be checked here: it is a hash of the true values, which stay in the store."""
    review = contents.review
    events, faults = chain.follow(review.id, contents.links, None, review.events[-1].hash if review.events else "")
    yield from faults
    approval = standing_of(review.run, events).approval
    sample = approval and review.run.samples.get(approval.sample)
    if approval != review.approval or (approval and not (sample and sample.sql == approval.sql)):
        yield "The record is not what its audit trail says was approved."
    else:
        yield from (
            f"{name} is not what the record holds."
            for name, text in _queries(review).items()
            if files.get(name) != text
        )


def _sum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
