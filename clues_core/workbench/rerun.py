"""Runs saved SQL again on the data as it is now. It needs neither the store nor a model."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import closing

from clues_core.authors.planner.author import planner_of
from clues_core.errors import Refused, Unreachable
from clues_core.evidence.set_edits import named_set
from clues_core.omop.database import Database, sets_of
from clues_core.pipeline.execution import Executor
from clues_core.records import Cause, Interpretation, Review, Run, Sample, Term, Verification
from clues_core.review import staleness
from clues_core.review.disclosure import disclose, has_masks, masked_data, masked_like, masked_sample
from clues_core.settings import Settings
from clues_core.sql.parsing import excerpt
from clues_core.workbench.databases import settings_of


def vouched_for(review: Review) -> list[str]:
    """The approved sample or, without an approval, all that have a result."""
    if review.approval:
        return [review.approval.sample]
    return [label for label, sample in review.run.samples.items() if sample.result]


def rerun(run: Run, labels: Sequence[str], settings: Settings, *, min_cell: int = 0) -> Verification:
    """`min_cell` says how `run` is masked, so that like is compared with like."""
    tables = {label: table for label in labels if (table := run.samples[label].result)}
    if not tables:
        raise Refused(f"Every query of run {run.id} failed, so there is no result to verify.")
    cut = [len(table.rows) for table in tables.values() if table.truncated]
    cap = max(cut or [settings.max_rows, *(len(table.rows) for table in tables.values())])
    # Opened anew, since an open database remembers its version and its vocabulary.
    database = Database(settings_of(run, settings).model_copy(update={"max_rows": cap}), recheck=True)
    # An export's run is masked already. What the run's other results made it mask stays masked today.
    shown = run if min_cell > 1 else disclose(run, settings.min_cell, patient_rows=settings.patient_rows)
    causes: list[Cause] = []
    unchecked: list[str] = []
    fresh: list[Sample] = []
    with closing(database.warehouse):
        causes += staleness.data_changes(run.data, masked_data(database.version, min_cell))
        execute = Executor(database.warehouse, run.dialect, database.resolve, threading.Event())
        for label, then in tables.items():
            causes += _concepts(run, label, database)
            again = execute(Sample(sql=run.samples[label].sql, route=run.samples[label].route))
            fresh.append(masked_sample(again, settings.min_cell, patient_rows=settings.patient_rows))
            if (alone := fresh[-1].result) and (earlier := shown.samples[label].result):
                fresh[-1] = fresh[-1].replace(result=masked_like(alone, earlier))
            if (failure := fresh[-1].failure) and failure.kind == "timeout":
                raise Unreachable(f"Run {run.id} could not be verified. {failure.message}")
            if again.result is None:
                why = "it is refused" if failure and failure.kind == "refused" else "it fails"
                causes.append(Cause(code="query", message=f"Query {label} no longer runs on this database: {why}."))
                unchecked += [f"Query {label}: {failure.message}"] if failure else []
                continue
            now = masked_like(again.result, then) if min_cell > 1 else again.result
            causes += filter(None, [staleness.result_change(label, then, now)])
            if now.withheld or (min_cell > 1 and has_masks(then)):
                unchecked.append("Masked cells and hidden rows were not compared. Verify the run's id for those.")
            if then.truncated:
                unchecked.append("Rows past the row cap were not compared.")
    return Verification(
        run_id=run.id,
        samples=tuple(tables),
        causes=tuple(dict.fromkeys(causes)),
        unchecked=tuple(dict.fromkeys(unchecked)),
        result=fresh[0].result,
    )


def _concepts(run: Run, label: str, database: Database) -> Iterator[Cause]:
    reading, terms = run.reading_of(label), staleness.terms_of(run, label)
    site = database.scoped({}, sets_of([reading]))
    planned = _planned(reading, site) if terms and run.traits.planned else None
    for place, term in enumerate(terms):
        try:
            ids = set(planned[place].concept_ids) if planned else _named(term, site)
        except Refused as error:
            yield Cause(code="concepts", message=f"“{excerpt(term.text)}” can no longer be looked up. {error}")
            continue
        added, removed = sorted(ids - set(term.concept_ids)), sorted(set(term.concept_ids) - ids)
        if added or removed:
            names = site.names(added[: staleness.MOST_NAMED] + removed[: staleness.MOST_NAMED])
            yield staleness.concept_change(term, added, removed, names)


def _planned(reading: Interpretation, site: Database) -> Sequence[Term] | None:
    """The planner also finds codes and products anew."""
    try:
        terms = planner_of(site).reread(reading).terms[: len(reading.terms)]  # older runs lack those of Table 1
    except Refused:
        return None
    same = [(t.text, t.descendants) for t in terms] == [(t.text, t.descendants) for t in reading.terms]
    return terms if same else None


def _named(term: Term, site: Database) -> set[int]:
    if term.matched_by == "code" or not (term.concepts or term.concept_set):
        return set(term.concept_ids)
    # From the concepts that the words were taken for then, since another namesake may be preferred by now.
    ids = set(site.vocabulary.term_of(named_set(term), descendants=term.descendants).concept_ids)
    # Without a hierarchy, a drug's products were found by their names.
    has_hierarchy = site.vocabulary.has("concept_ancestor") and site.filled("concept_ancestor")
    return ids if has_hierarchy else ids | set(term.concept_ids)
