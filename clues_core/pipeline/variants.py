"""Groups the samples whose SQL differs in spelling at most."""

import re
from collections import Counter
from contextlib import suppress

from clues_core.errors import SqlRefused
from clues_core.records import Run, Sample
from clues_core.sql.diff.canonical import canonical
from clues_core.warehouse import Warehouse


def variants_of(run: Run, warehouse: Warehouse) -> tuple[tuple[str, ...], ...]:
    # The canonical form is dear, so it is made only where the tables, concept columns and counts leave a doubt.
    names = {*warehouse.tables, *(c for columns in warehouse.tables.values() for c in columns if "concept_id" in c)}
    outlines = {label: _outline(sample, names) for label, sample in run.samples.items()}
    texts = Counter(outline for outline, _ in {(outlines[label], s.sql) for label, s in run.samples.items()})
    groups: dict[object, list[str]] = {}
    for label, sample in run.samples.items():
        form = sample.sql
        if texts[outlines[label]] > 1:
            with suppress(SqlRefused):
                form = canonical(sample.sql, dialect=run.dialect, schema=warehouse.tables)
        groups.setdefault((outlines[label], form), []).append(label)
    return tuple(map(tuple, groups.values()))


def _outline(sample: Sample, names: set[str]) -> tuple[object, ...]:
    rows = sample.result.rows if sample.result and not sample.result.patient_level else ()
    counts = [cell for cell in rows[0] if isinstance(cell, int)] if len(rows) == 1 else []
    words = re.findall(r"\w+", re.sub(r"--.*|/\*(?s:.*?)\*/", " ", sample.sql).lower())
    return frozenset(names.intersection(words)), *counts
