"""Who meets a criterion, worked out in plain Python, as an oracle for the compiled SQL."""

from clues_core.records.definition import Age, All, AnyOf, Born, Exposed, Has, Not, Observed, Trait
from tests.tiny import CONCEPTS, HIERARCHY, day

END_YEAR = 2020


def inside(n, limits):
    return (limits.low is None or n >= limits.low) and (limits.high is None or n <= limits.high)


def records(patient, events):
    """The start and end of each record."""
    ids = {CONCEPTS[topic.name][0] for topic in events.topics}
    ids |= {d for a, d in HIERARCHY for topic in events.topics if topic.descendants and CONCEPTS[topic.name][0] == a}
    found = sorted((start, end) for name, start, end in patient.records if CONCEPTS[name][0] in ids)
    if events.first:
        found = found[:1]
    if events.period:
        found = [r for r in found if (events.period.start or r[0]) <= r[0] <= (events.period.end or r[0])]
    if events.ages:
        found = [r for r in found if any(inside(r[0].year - patient.born, ages) for ages in events.ages)]
    for timing in events.windows:
        found = [r for r in found if any(fits(r, a, timing) for a in anchors(patient, timing.anchor))]
    return found


def fits(record, anchor, timing):
    if timing.days:
        return inside((record[0] - anchor[0]).days, timing.days)
    starts_inside, covers = anchor[0] <= record[0] <= anchor[1], record[0] <= anchor[0] <= record[1]
    return {"inside": starts_inside, "covers": covers, "overlaps": starts_inside or covers}[timing.span]


def anchors(patient, anchor):
    found = records(patient, anchor.events)
    return {"any": found, "first": found[:1], "last": found[-1:]}[anchor.which]


def meets(patient, criterion):
    match criterion:
        case Not(item):
            return not meets(patient, item)
        case All(items):
            return all(meets(patient, item) for item in items)
        case AnyOf(items, at_least):
            return sum(meets(patient, item) for item in items) >= at_least
        case Has(events, count, within=days) if days:
            starts = [start for start, _ in records(patient, events)]
            return any(sum(0 <= (other - start).days <= days for other in starts) >= count.low for start in starts)
        case Has(events, count):
            return inside(len(records(patient, events)), count)
        case Exposed(events, days, _):
            covered = {
                d for start, end in records(patient, events) for d in range(start.toordinal(), end.toordinal() + 1)
            }
            return len(covered) >= days
        case Trait(_, value):
            return patient.sex == {"female": 8532, "male": 8507}[value]
        case Born(years):
            return inside(patient.born, years)
        case Age(ranges, at):
            years = [END_YEAR] if at == "end" else [start.year for start, _ in anchors(patient, at)]
            return any(inside(year - patient.born, limits) for year in years for limits in ranges)
        case Observed(anchor, before, after):
            return any(
                (start - day(opened)).days >= before and (day(closed) - start).days >= after
                for start, _ in anchors(patient, anchor)
                for opened, closed in patient.observed
            )
    raise AssertionError(criterion)
