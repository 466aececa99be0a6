"""Checks of the records themselves."""

import math
from dataclasses import replace

from clues_core.evidence.design.data import Data, Spread
from clues_core.evidence.design.suspicion import Suspicion
from clues_core.records.definition import Brands, Definition, Events, Summary, Threshold, find

_FAR = 10  # times the upper quartile
_FAR_ON_A_LOG_SCALE = 6  # interquartile ranges, which leaves room for a skewed test such as troponin


def dirty_records(d: Definition, data: Data) -> Suspicion | None:
    if isinstance(d.measure, Brands):
        return None
    found: dict[str, int | None] = {}
    summarised = d.measure.values if isinstance(d.measure, Summary) else ()
    valued = [events for events in find((d.cohort, d.measure), Events) if events.value or events in summarised]
    spreads = {events: data.spreads(d, events) for events in valued}
    if not d.clean_only:
        binding = next(iter(data.planner.bound(d).bindings.values()))
        counts = [data.misdated(selector) for selectors in binding.selectors.values() for selector in selectors]
        for kind, words in enumerate(("end before they start", "start after the patient's death")):
            if count := sum(pair[kind] for pair in counts):
                found[words] = count
    mended = d.replace(clean_only=True) if found else d
    limited = {events: limit for events, own in spreads.items() if (limit := _plausible(events.value, own))}
    if limited:
        found["hold values far outside the range of the rest"] = None
        mended = mended.rewritten(
            lambda part: replace(part, value=limited[part]) if isinstance(part, Events) and part in limited else part
        )
    if not found:
        return None
    # One wrong value can move a mean by any amount.
    unbounded = None in found.values() or isinstance(d.measure, Summary)
    reach = None if unbounded else sum(count or 0 for count in found.values())
    return Suspicion(f"Some of the records {', or '.join(found)}.", "Ignore those records.", mended, reach=reach)


def _plausible(stated: Threshold | None, spreads: list[Spread]) -> Threshold | None:
    """The stated limits, closed on each open side beyond which there are impossible values."""
    if not spreads or any(spread.lower_quartile <= 0 for spread in spreads):
        return None
    limits = list(stated.limits if stated else ())
    lows, highs = ([n for operator, n in limits if operator[0] == side] for side in "><")
    ceiling = max(map(_ceiling, spreads))
    if not lows and min(highs, default=1) > 0:
        # Zero is a real count, but not a real value of a test whose results lie close together.
        if any(s.lowest <= 0 and 2 * s.lower_quartile > s.upper_quartile for s in spreads):
            limits.insert(0, (">", 0.0))
        elif any(s.lowest < 0 for s in spreads):
            limits.insert(0, (">=", 0.0))
    if not highs and max(lows, default=0) < ceiling < max(spread.highest for spread in spreads):
        limits.append(("<=", ceiling))
    return Threshold(tuple(limits), stated.unit if stated else "") if len(limits) > len(lows + highs) else None


def _ceiling(spread: Spread) -> float:
    """Rounded to one digit, so that it is nobody's own value."""
    top = spread.upper_quartile * max(_FAR, (spread.upper_quartile / spread.lower_quartile) ** _FAR_ON_A_LOG_SCALE)
    return round(top, -math.floor(math.log10(top)))
