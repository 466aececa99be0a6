"""The words for what only ATLAS asks of a record."""

from collections.abc import Callable, Iterator
from decimal import Decimal

from clues_core.records.definition import Attribute, Dating, Window

_LABELS = {
    "start": "start date", "end": "end date", "age_at_end": "age at its end", "length": "length in days",
    "range_low": "lower normal limit", "range_high": "upper normal limit",
    "low_ratio": "ratio to the lower normal limit", "high_ratio": "ratio to the upper normal limit",
    "days_supply": "days of supply", "records": "number of records", "source": "source concept", "type": "record type",
    "specialty": "provider's specialty", "visit": "kind of visit", "place": "place of service", "answer": "result",
    "site": "anatomic site", "ending": "stop reason", "ending_source": "stop reason source",
}  # fmt: skip
_NUMBERS = {"<": "below", "<=": "at most", "=": "exactly", ">=": "at least", ">": "above", "between": "from"}
_DATES = {"<": "before", "<=": "on or before", "=": "on", ">=": "on or after", ">": "after", "between": "from"}
_TEXTS = {"starts": "starting with", "ends": "ending with", "contains": "containing"}
_SPANS = {
    "visit-id": "with the visit id of",
    "same-period": "in the observation period of",
    "from-period-start": "no earlier than the start of the observation period of",
    "to-period-end": "by the end of the observation period of",
    "from-period-end": "no earlier than the end of the observation period of",
    "to-period-start": "by the start of the observation period of",
}


def attribute_words(test: Attribute, quoted: Callable[[str], str]) -> str:
    if test.field == "abnormal":
        return "an abnormal result"
    if test.among:
        said = f"in {quoted(test.among.name)}"
    elif test.concepts:
        names = [quoted(concept.name) for concept in test.concepts]
        said = f"one of ({', '.join(names)})" if names[1:] else names[0]
    elif test.numbers:
        said = f"{_NUMBERS[test.test]} {' to '.join(f'{Decimal(repr(n)).normalize():f}' for n in test.numbers)}"
    elif test.dates:
        said = f"{_DATES[test.test]} {' to '.join(map(str, test.dates))}"
    else:
        said = f"{_TEXTS[test.test]} {quoted(test.text)}"
    return f"{_LABELS.get(test.field, test.field.replace('_', ' '))} {'not ' * test.negated}{said}"


def dating_words(dating: Dating) -> Iterator[str]:
    for verb, own, edge, days in (
        ("start", "start", dating.start_from, dating.start_days),
        ("end", "end", dating.end_from, dating.end_days),
    ):
        if days or edge != own:
            offset = f"{abs(days)} days {'after' if days > 0 else 'before'}" if days else "at"
            yield f"taken to {verb} {offset} its recorded {edge}"
    for verb, day in (("start", dating.fixed.start), ("end", dating.fixed.end)) if dating.fixed else ():
        if day:
            yield f"covering {day} and taken to {verb} then"


def span_words(window: Window) -> str | None:
    said = _SPANS.get(window.span or "")
    return said and f"{'ending ' * (window.record_date == 'end')}{said}"
