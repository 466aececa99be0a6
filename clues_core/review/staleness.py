"""Says what differs between a run and the same run today, without quoting a count."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence

from sqlglot import exp

from clues_core.records import Cause, Cell, DataVersion, Event, Run, Table, Term
from clues_core.sql.families import LONGEST_LIST
from clues_core.sql.parsing import excerpt, parse

_VOCABULARY = ("concept", "vocabulary", "relationship", "domain", "drug_strength", "source_to_concept_map")
MOST_NAMED = 5


def terms_of(run: Run, label: str) -> tuple[Term, ...]:
    """An interpretation lists the terms of all its samples. A planner's routes share theirs."""
    interpretation = run.reading_of(label)
    if run.traits.planned or len(interpretation.samples) == 1:
        return interpretation.terms
    sql = run.samples[label].sql
    written = numbers_in(sql, run.dialect)

    def by_roots(term: Term) -> bool:
        large = len(term.concept_ids) > LONGEST_LIST and "concept_ancestor" in sql.lower()
        return large and not written.isdisjoint(concept.id for concept in term.concepts)

    return tuple(term for term in interpretation.terms if written.issuperset(term.concept_ids) or by_roots(term))


def numbers_in(sql: str, dialect: str) -> set[int]:
    names = (literal.name for literal in parse(sql, dialect).find_all(exp.Literal))
    return {int(name) for name in names if name.isdecimal() and len(name) < 19}


def data_changes(then: DataVersion, now: DataVersion) -> Iterator[Cause]:
    old, new = dict(then.sizes), dict(now.sizes)
    resized = sorted(table for table in old.keys() | new.keys() if old and old.get(table) != new.get(table))
    terms = [table for table in resized if table.startswith(_VOCABULARY)]
    if then.vocabulary != now.vocabulary:
        versions = [excerpt(version.vocabulary or "unnamed") for version in (then, now)]
        yield Cause(code="vocabulary", message=f"The vocabulary version changed from {versions[0]} to {versions[1]}.")
    elif terms:
        yield Cause(code="vocabulary", message=f"The vocabulary changed: rows came or went in {', '.join(terms)}.")
    details = []
    # A copy of a file under another name is the same data.
    if then.fingerprint != now.fingerprint and then.name != now.name:
        details.append(f"the database is {excerpt(now.name)}, not {excerpt(then.name)}")
    if clinical := [table for table in resized if table not in terms]:
        details.append(f"rows came or went in {excerpt(', '.join(clinical), 300)}")
    if then.last_date != now.last_date:
        details.append(f"the records end on {now.last_date or 'no date'}, not {then.last_date or 'no date'}")
    if then.fingerprint != now.fingerprint and not (details or terms or then.vocabulary != now.vocabulary):
        details.append("its release, its columns or the size of a small table is not the same")
    if details:
        yield Cause(code="data", message=f"The data changed: {'; '.join(details)}.")


def news_since(run: Run, events: Sequence[Event], now: DataVersion) -> tuple[str, ...]:
    """What can be told without running anything."""
    if causes := tuple(cause.message for cause in data_changes(run.data, now)):
        return causes
    if run.data.same_as(now) or any(event.stamp == now.stamp for event in events):
        return ()
    return ("The data has been written since this run. Its tables have the same sizes, but values may differ.",)


def concept_change(term: Term, added: Collection[int], removed: Collection[int], names: Mapping[int, str]) -> Cause:
    def listed(ids: Collection[int]) -> str:
        first = sorted(ids)[:MOST_NAMED]
        text = ", ".join(f"{excerpt(names[i])} ({i})" if i in names else str(i) for i in first)
        return f"{text} and {len(ids) - len(first):,} more" if len(ids) > len(first) else text

    # A large set is written by its roots, so its query follows the hierarchy.
    effect = "the run did not cover" if len(term.concept_ids) > LONGEST_LIST else "the query does not count"
    parts = [f"now also covers {listed(added)}, which {effect}"] if added else []
    parts += [f"no longer covers {listed(removed)}"] if removed else []
    return Cause(code="concepts", message=f"The concept set of “{excerpt(term.text)}” {', and '.join(parts)}.")


def result_change(label: str, then: Table, now: Table) -> Cause | None:
    """Row order is left aside, since a database may break ties either way."""
    if then.columns != now.columns:
        how = "it has other columns"
    elif len(then.rows) != len(now.rows) or then.truncated != now.truncated:
        how = "it has more rows" if len(now.rows) > len(then.rows) or now.truncated else "it has fewer rows"
    else:
        pairs = zip(sorted(then.rows, key=_order), sorted(now.rows, key=_order), strict=True)
        moved = {c for a, b in pairs if a != b for c in range(len(a)) if not _same(a[c], b[c])}
        if not moved:
            return None
        how = f"other values in {excerpt(', '.join(then.columns[c] for c in sorted(moved)), 200)}"
    return Cause(code="result", message=f"The result of query {label} changed: {how}.")


def _order(row: Sequence[Cell]) -> tuple[list[str], list[float]]:
    """Exact cells first, so that noise in a float seldom decides which rows are paired."""
    exact = [repr(cell) for cell in row if not isinstance(cell, float)]
    return exact, [float(f"{cell:.8g}") for cell in row if isinstance(cell, float)]


def _same(a: Cell, b: Cell) -> bool:
    """A parallel sum differs in its last digits from one run to the next."""
    return math.isclose(a, b, rel_tol=1e-9, abs_tol=1e-12) if isinstance(a, float) and isinstance(b, float) else a == b
