"""The fixed conventions that a definition relies on, stated so that nobody has to guess them."""

from collections.abc import Iterator
from datetime import date

from clues_core.cohort.entry import flatten
from clues_core.cohort.plan import Plan
from clues_core.records import Decision, Option
from clues_core.records.definition import (
    CALENDAR,
    DEATH,
    INDEX,
    QUALIFIED,
    Adherent,
    Age,
    Alive,
    Anchor,
    AnnualPrevalence,
    CountEntries,
    CountRecords,
    Definition,
    Enrolled,
    Entry,
    Events,
    Exposed,
    Has,
    Index,
    Not,
    Observed,
    Rate,
    Risk,
    Share,
    Summary,
    Survival,
    Top,
    Topic,
    Trait,
    Window,
    conjuncts,
    find,
)


def conventions(definition: Definition, today: date) -> tuple[Decision, ...]:
    if definition.groups:
        return tuple({d.key: d for arm in definition.arms() for d in conventions(arm, today)}.values())
    plan = flatten(definition) or definition
    atlas = any(events.atlas for events in find(definition, Events))
    criterion = plan.cohort if isinstance(plan, Plan) else plan.cohort.criterion
    measure, records = plan.measure, list(find(plan, Events))
    quantity = measure.quantity if isinstance(measure, Summary) else ""
    ages = (
        any(find(plan, Age))
        or quantity == "age"
        or any(g.by == "age" for g in plan.strata)
        or any(e.ages for e in records)
    )
    lasting = any(t.span in ("inside", "covers", "overlaps") for t in find(plan, Window)) or any(
        e.ongoing for e in records
    )
    lasting = lasting or (isinstance(measure, AnnualPrevalence) and bool(measure.day) and not measure.carried)
    unordered = sum(isinstance(c, Has) and not c.events.windows for c in conjuncts(criterion)) > 1
    overlapping = any(isinstance(g.at, Anchor) and g.at.which == "any" for g in plan.strata)
    overlapping = overlapping or (definition.cohort.repeats and any(g.at == INDEX for g in plan.strata))
    ended = any("end" in (w.anchor_date, w.record_date) for w in find(plan, Window))
    stays = definition.cohort.exit or definition.cohorts or isinstance(measure, CountEntries)
    living = any(find(plan, Alive))
    at_end = any(getattr(part, "at", None) == "end" for part in (*find(plan, Age), measure, *plan.strata))
    acute = " is over after its first day if it is acute, and otherwise" * any(t.acute for t in find(plan, Topic))
    first_dose = isinstance(measure, Summary) and quantity == "dose" and bool(measure.events and measure.events.first)
    rows = [
        (
            True,
            "Unit",
            "Records of patients in the person table"
            if isinstance(measure, CountRecords)
            else "Entries of patients in the person table; a patient's entries of one day are one"
            if isinstance(measure, Share) and measure.of == "entries"
            else "Distinct patients in the person table",
        ),
        (
            records and not atlas and not any(e.period for e in records) and not getattr(measure, "period", None),
            "Period",
            "The whole history",
        ),
        (ages, "Age", "The year of the date minus the year of birth; “over” is strict and “between” inclusive"),
        (
            ages or any(e.ongoing or e.period for e in records),
            "End of the data",
            f"{today}" + "; an age on that date is taken for every patient, living or not" * (at_end and not living),
        ),
        (living, "Alive", "No death is recorded. For a year: born by its end, and no death before its first day"),
        (
            any(window.span == "same-visit" for window in find(plan, Window)),
            "Same visit",
            "By the visit's id; a record without one belongs to each visit in whose days it starts",
        ),
        (
            any(events.stopped is not None for events in records),
            "Stopping",
            "The last day of an episode, where the patient is then alive and observed for the whole gap"
            if not definition.periods_as_recorded
            else "The last day of an episode, where the patient is then observed for the whole gap",
        ),
        (unordered, "“And”", "Ever, in any order"),
        (
            any(t.days for t in find(plan, Window)),
            "Windows",
            f"In days between start dates{', unless an end is named' if ended else ''}; a month is 30 days, a year 365",
        ),
        (ended and not atlas, "Ends", "A record without an end date ends on its start day"),
        (
            atlas,
            "As in ATLAS",
            "Each criterion reads one table. A record without an end date ends on the next day, or a prescription "
            "after its days of supply. An end of exposure also counts prescriptions by their source concept",
        ),
        (
            stays,
            "Stays",
            "From an entry to its exit, merged where they overlap; "
            + (
                "one that would end before it starts is dropped"
                if atlas
                else "an entry outside observation ends on its own day"
            ),
        ),
        (lasting, "Ongoing", f"From a record's start to its end; a condition without an end date{acute} goes on"),
        (any(isinstance(n.item, Trait) for n in find(plan, Not)), "“Not”", "Includes patients whose value is unknown"),
        (any(find(plan, Observed)), "Observation", "Within one observation period, without a gap"),
        (
            any(find(plan, Exposed)) or quantity in ("episode", "covered"),
            "Exposure",
            "Overlapping days count once; an episode bridges gaps of up to 30 days",
        ),
        (
            quantity == "adherence" or any(find(plan, Adherent)),
            "Adherence",
            "The percentage of days covered, for each patient",
        ),
        (
            any(has.unit == "kinds" for has in find(plan, Has)) or getattr(measure, "each", "") == "kinds",
            "Different kinds",
            "Drugs by ingredient, all else by the recorded concept; unmapped records do not count",
        ),
        (
            isinstance(measure, Top) and not measure.strengths,
            "Ranking",
            "By patients, for each ingredient; a product whose ingredients are unknown is listed as itself"
            if getattr(measure, "ingredients", False)
            else "By patients, for each concept as it is recorded; two strengths of a drug are two concepts",
        ),
        (quantity == "time-to", "Time to event", "Among patients who go on to have the event"),
        (
            getattr(measure, "since", None),
            "Change",
            "The later value minus the earlier, among patients who have both; the values of one day are averaged",
        ),
        (quantity == "records", "Per patient", "Patients without such a record count as 0"),
        (
            quantity == "duration" or any(e.length for e in records),
            "Duration",
            "End date minus start date; records without an end date are left out",
        ),
        (
            quantity == "dose" or any(topic.daily for topic in find(plan, Topic)),
            "Daily dose",
            "As prescribed: quantity times strength, over the days of supply. Each record stands alone, so those of "
            "one day are not added up" + "; of several first ones, the lowest counts" * first_dose,
        ),
        *_of_time(definition),
        (
            any(stratum.by in CALENDAR and stratum.complete for stratum in plan.strata),
            "Series",
            "An interval in which nothing was found is a row too, unless it lies outside the data",
        ),
        (
            any(stratum.by == "month-of-year" for stratum in plan.strata),
            "Months",
            "All years are pooled, with no allowance for how many patients were observed in each month",
        ),
        (overlapping, "Groups", "A patient can be in several groups"),
    ]
    return tuple(
        Decision(key=f"convention:{label}", label=label, value="fixed", options=(Option(value="fixed", label=text),))
        for applies, label, text in rows
        if applies
    )


def _of_time(d: Definition) -> Iterator[tuple[object, str, str]]:
    """How patients are followed."""
    measure, recorded = d.measure, d.periods_as_recorded
    exits = all(arm.cohort.exit for arm in d.arms())
    followed = (
        isinstance(measure, Rate | Risk | Survival | AnnualPrevalence | CountEntries)
        or getattr(measure, "quantity", "") in ("follow-up", "observed")
        or any(stratum.by == "follow-up" for stratum in d.strata)
        or bool(exits or d.cohorts)
    )
    looks_back = (
        any(find(d, Observed))
        or getattr(measure, "quantity", "") == "history"
        or any(entry.observed for entry in find(d, Entry))
        or any(enrolled.throughout for enrolled in find(d, Enrolled))
        or any(events.washout is not None or events.stopped is not None for events in find(d, Events))
    )
    merged = "Merged where they overlap or adjoin" + "; follow-up ends at death" * followed
    yield followed or looks_back, "Observation periods", "Each as it is recorded" if recorded else merged
    yield (
        QUALIFIED in find((measure, d.strata), Index),
        "Qualifying",
        "The first day, from the entry on, by which every rule is met; a rule without an end, such as “never”, "
        "delays nothing",
    )
    if isinstance(measure, AnnualPrevalence):
        yield measure.day, "Denominator", "Those under observation on that day"
        yield (
            measure.tally,
            "Denominator",
            "Those under observation on any day of the interval, however briefly; a record counts in the interval in "
            "which it starts, if that is under observation",
        )
    if isinstance(measure, Rate):
        divided = {"year": " divided by 365.25", "month": " divided by 30.4375", "week": " divided by 7", "day": ""}
        first = "" if measure.recurrent else ", until the first record ever; earlier cases are not at risk"
        yield True, "Person-time", f"Observed days{divided[measure.unit]}{first}"
        yield (
            measure.clean,
            "Episodes",
            f"A record is a new episode if none starts in the {measure.clean} days before it; those days stay at risk",
        )
    if isinstance(measure, Risk | Survival):
        of_death = measure.outcome.topics == (DEATH,)
        late = "a death" if of_death else "an outcome" if recorded and isinstance(measure, Survival) else ""
        last = "At the end of the patient's last observation period"
        yield not exits, "Censoring", f"{last}; {late} that is recorded later still counts" if late else last
        yield (
            not of_death,
            "Outcome",
            "The next record after the day on which follow-up starts; an earlier one excludes nobody",
        )
        yield True, "Interval", "95%, on the log-log scale; there is none at 0% or 100%"
        yield isinstance(measure, Survival), "Median", "The first day on which survival is 50% or less, if there is one"
