"""The fixed conventions that a definition relies on, stated so that nobody has to guess them."""

from datetime import date

from clues_core.cohort.entry import flatten
from clues_core.cohort.plan import Plan
from clues_core.records import Decision, Option
from clues_core.records.definition import (
    INDEX,
    Adherent,
    Age,
    Anchor,
    CountEntries,
    CountRecords,
    Definition,
    Events,
    Exposed,
    Has,
    Not,
    Observed,
    Rate,
    Summary,
    Survival,
    Top,
    Trait,
    Window,
    conjuncts,
    find,
)


def conventions(definition: Definition, today: date) -> tuple[Decision, ...]:
    if definition.groups:
        return tuple({d.key: d for arm in definition.arms() for d in conventions(arm, today)}.values())
    plan = flatten(definition) or definition
    criterion = plan.cohort if isinstance(plan, Plan) else plan.cohort.criterion
    measure, records = plan.measure, list(find(plan, Events))
    quantity = measure.quantity if isinstance(measure, Summary) else ""
    ages = (
        any(find(plan, Age))
        or quantity == "age"
        or any(g.by == "age" for g in plan.strata)
        or any(e.ages for e in records)
    )
    lasting = any(t.days is None for t in find(plan, Window)) or any(e.ongoing for e in records)
    unordered = sum(isinstance(c, Has) and not c.events.windows for c in conjuncts(criterion)) > 1
    overlapping = any(isinstance(g.at, Anchor) and g.at.which == "any" for g in plan.strata)
    overlapping = overlapping or (definition.cohort.repeats and any(g.at == INDEX for g in plan.strata))
    ended = any("end" in (w.anchor_date, w.record_date) for w in find(plan, Window))
    stays = definition.cohort.exit or definition.cohorts or isinstance(measure, CountEntries)
    rows = [
        (
            True,
            "Unit",
            "Records of patients in the person table"
            if isinstance(measure, CountRecords)
            else "Distinct patients in the person table",
        ),
        (
            records and not any(e.period for e in records) and not getattr(measure, "period", None),
            "Period",
            "The whole history",
        ),
        (ages, "Age", "The year of the date minus the year of birth; “over” is strict and “between” inclusive"),
        (
            ages or any(e.ongoing or e.period for e in records),
            "End of the data",
            f"{today}; an age on that date is taken for every patient, living or not",
        ),
        (unordered, "“And”", "Ever, in any order"),
        (
            any(t.days for t in find(plan, Window)),
            "Windows",
            f"In days between start dates{', unless an end is named' if ended else ''}; a month is 30 days, a year 365",
        ),
        (ended, "Ends", "A record without an end date ends on its start day"),
        (
            stays,
            "Stays",
            "From an entry to its exit, merged where they overlap; an entry outside observation ends on its own day",
        ),
        (lasting, "Ongoing", "From a record's start to its end; a condition without an end date goes on"),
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
            any(has.unit == "kinds" for has in find(plan, Has)),
            "Different kinds",
            "Drugs by ingredient, all else by the recorded concept; unmapped records do not count",
        ),
        (
            isinstance(measure, Top),
            "Ranking",
            "By patients, for each concept as it is recorded; two strengths of a drug are two concepts",
        ),
        (quantity == "time-to", "Time to event", "Among patients who go on to have the event"),
        (quantity == "records", "Per patient", "Patients without such a record count as 0"),
        (quantity == "duration", "Duration", "End date minus start date; records without an end date are left out"),
        (
            isinstance(measure, Rate),
            "Person-time",
            "Observed days divided by 365.25"
            + (
                ""
                if getattr(measure, "recurrent", False)
                else ", until the first record ever; earlier cases are not at risk"
            ),
        ),
        (
            isinstance(measure, Survival) and not definition.cohort.exit,
            "Censoring",
            "At the end of the patient's last observation period",
        ),
        (overlapping, "Groups", "A patient can be in several groups"),
    ]
    return tuple(
        Decision(key=f"convention:{label}", label=label, value="fixed", options=(Option(value="fixed", label=text),))
        for applies, label, text in rows
        if applies
    )
