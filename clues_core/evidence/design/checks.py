"""Runs each check on each definition of a run, and keeps those whose mend moves the figure."""

import logging
from collections.abc import Callable
from dataclasses import replace

from pydantic import ValidationError

from clues_core.errors import Cancelled, Declined, QueryFailed, Refused, Unreachable
from clues_core.evidence.design import ages, baseline, follow_up, immortal_time, irregular
from clues_core.evidence.design.data import Data
from clues_core.evidence.design.measuring import Results
from clues_core.evidence.design.shapes import requiring
from clues_core.evidence.design.shift import ANY_MOVE, ratio_shift, shift_of, smallest_count
from clues_core.evidence.design.suspicion import Suspicion
from clues_core.records import Definition, Notice, Run, Table
from clues_core.records.definition import CountPatients, Share, negate
from clues_core.records.design import Figure, Flaw, Shift

Check = Callable[[Definition, Data], Suspicion | None]

CHECKS: dict[str, tuple[str, Check]] = {
    "follow-up": ("Follow-up cut short", follow_up.cut_short),
    "immortal-time": ("Immortal time", immortal_time.immortal_time),
    "history": ("Too little history", baseline.short_history),
    "earlier-cases": ("Earlier cases in a risk", baseline.earlier_cases),
    "absence": ("Absence without observation", follow_up.unobserved_absence),
    "group-ages": ("Groups of different age", ages.different_ages),
    "same-day": ("Same-day events lost", baseline.same_day_lost),
    "index-day": ("The reason counted as an outcome", baseline.reason_as_outcome),
    "dirty-records": ("Dirty records in the cohort", irregular.dirty_records),
}


def with_flaws(run: Run, data: Data, results: Results, material: float) -> Run:
    flaws, notices = list[Flaw](), []
    for number, reading in enumerate(run.interpretations):
        if not (reading.definition and any(sample.result for sample in reading.samples)):
            continue
        # The asker must choose among rivals anyway, and the chosen one's own run then goes to review.
        note = number > 0 and run.assessment.placement.regime in ("II", "IV") and not run.one_answer
        for code, (title, check) in CHECKS.items():
            if note and any(flaw.check == code and not flaw.note for flaw in flaws):
                continue  # the run is in review for this already
            try:
                if found := _measured(check, reading.definition, data, results, max(material, ANY_MOVE)):
                    suspicion, shift = found
                    flaw = Flaw(
                        interpretation=number, check=code, title=title, cause=suspicion.cause, remedy=suspicion.remedy,
                        mended=suspicion.mended, shift=shift, note=note,
                    )  # fmt: skip
                    beside = () if note else _beside(reading.definition, suspicion, shift, results)
                    flaws.append(flaw.replace(beside=beside))
            except (Cancelled, Unreachable):
                raise
            except Exception as error:  # the answer stands, and says that it was not checked
                notices.append(_unchecked(title, error))
    return run.replace(flaws=tuple(flaws), notices=(*run.notices, *notices))


def _measured(
    check: Check, definition: Definition, data: Data, results: Results, material: float
) -> tuple[Suspicion, Shift] | None:
    suspicion = _suspected(check, definition, data)
    if suspicion is None or suspicion.mended == definition:
        return None
    before = results.of(definition)
    if suspicion.ratio:
        shift = ratio_shift(before, *suspicion.ratio, material)
        return (suspicion, shift) if shift else None
    # A share or a rate can lose from both of its counts.
    if suspicion.reach is not None and 2 * suspicion.reach < material * smallest_count(before):
        return None
    if suspicion.instead and _cases(before) != _cases(results.of(suspicion.mended)):
        suspicion = suspicion.instead
    shift = shift_of(before, results.of(suspicion.mended), material, rises=suspicion.rises)
    return (suspicion, shift) if shift else None


def _cases(table: Table) -> float:
    """Of a share or a risk: its first count."""
    column = table.kinds.index("count")
    return sum(count for row in table.rows if isinstance(count := row[column], int | float))


def _suspected(check: Check, definition: Definition, data: Data) -> Suspicion | None:
    """Groups are mended one by one. They share their measure, so a change of it holds for all."""
    if not definition.groups or check is ages.different_ages:
        return check(definition, data)
    arms = definition.arms()
    found = [check(arm, data) for arm in arms]
    if (first := next(filter(None, found), None)) is None:
        return None

    def joined(lead: Suspicion, own: list[Suspicion | None]) -> Suspicion:
        cohorts = ((one.mended if one else arm).cohort for one, arm in zip(own, arms, strict=True))
        groups = tuple(
            replace(group, entry=cohort.entry, rules=cohort.rules, keep=cohort.keep, exit=cohort.exit)
            for group, cohort in zip(definition.groups, cohorts, strict=True)
        )
        measure, was = lead.mended.measure, arms[own.index(lead)].measure
        if type(measure) is type(was):  # a group's own start or end of time at risk is not everybody's
            measure = replace(definition.measure, **{k: v for k, v in vars(measure).items() if v != vars(was)[k]})
        clean_only = any(one.mended.clean_only for one in own if one)
        mended = definition.replace(groups=groups, measure=measure, strata=lead.mended.strata, clean_only=clean_only)
        instead = lead.instead and joined(lead.instead, [one and one.instead for one in own])
        reach = [one.reach for one in own if one]
        remedy = " ".join(dict.fromkeys(one.remedy for one in own if one))
        total = None if None in reach else sum(filter(None, reach))
        return replace(lead, remedy=remedy, mended=mended, reach=total, beside=dict, instead=instead)

    return joined(first, found)


def _beside(definition: Definition, suspicion: Suspicion, shift: Shift, results: Results) -> tuple[Figure, ...]:
    """The flaw stands without these, so they are left out if they cannot be had."""

    def figure(words: str, other: Definition) -> Figure:
        if not isinstance(other.measure, Share):
            return Figure(table=results.of(other), label=words)
        if table := _dropped(definition, suspicion.mended, other.measure, shift):
            return Figure(table=table, columns=(1, 2), label=words)
        (every,), (kept,) = shift.before.cells, shift.after.cells
        counted = isinstance(suspicion.mended.measure, CountPatients) and not suspicion.mended.strata
        if not (counted and isinstance(every, int) and isinstance(kept, int)):
            return Figure(table=results.of(other), columns=(1, 2), label=words)
        # Those whom the mend drops from a count need no query.
        table = Table(columns=("numerator", "denominator"), rows=((every - kept, every),), kinds=("count", "count"))
        return Figure(table=table, columns=(0, 1), label=words)

    try:
        return tuple(figure(*item) for item in suspicion.beside().items())
    except (Refused, QueryFailed, ValidationError):
        return ()


def _dropped(definition: Definition, mended: Definition, share: Share, shift: Shift) -> Table | None:
    """The result of `share`, where it is of those whom the mend takes out of a percentage's denominator."""
    before, after, cohort = shift.before.table, shift.after.table, definition.cohort
    # Where a later entry can take the place of one that fails, the patient stays.
    one_entry = not (cohort.exit or (cohort.entry and (cohort.entry.which == "all" or cohort.entry.atlas)))
    plain = before.columns == after.columns == ("percent", "numerator", "denominator")
    if not (one_entry and plain and mended == requiring(definition, negate(share.numerator))):
        return None
    every, kept = before.rows[0][2], after.rows[0][2]
    if not (isinstance(every, int) and isinstance(kept, int) and every):
        return None
    return after.replace(rows=((100 * (every - kept) / every, every - kept, every),))


def _unchecked(title: str, error: Exception) -> Notice:
    """A note where this data or definition rules the check out, and a warning where it failed."""
    if isinstance(error, Declined):
        reason = str(error)
    elif isinstance(error, ValidationError):
        reason = "This definition cannot be mended in that way."
    elif isinstance(error, QueryFailed | Refused):  # its message may quote a cell
        reason = "Its query was rejected, or timed out."
    else:
        logging.getLogger(__name__).error("A design check failed", exc_info=error)
        reason = "It met a fault in the Workbench, which is in the log."
    message = f"The design check “{title}” could not run. {reason}"
    return Notice(code="design-unchecked", message=message, note=isinstance(error, Declined | ValidationError))
