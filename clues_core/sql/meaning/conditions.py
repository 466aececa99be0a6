"""Single conditions and quantities in plain words. Where there are none, the SQL is quoted and never paraphrased."""

from collections.abc import Mapping

from sqlglot.errors import ErrorLevel

from clues_core.sql.meaning.concepts import ConceptTest
from clues_core.sql.meaning.dates import Bound, age_limit, bounds_of, is_birth, is_date
from clues_core.sql.meaning.labels import Naming, date_label, has_words, in_best_unit, listed, noun_of, span
from clues_core.sql.meaning.model import Model
from clues_core.sql.meaning.units import counted_rows
from clues_core.sql.meaning.values import COMPARISONS, MIRROR, OPPOSITE, Scan, Value, is_person, parts, stored
from clues_core.sql.parsing import excerpt

_TRAITS = {"gender": "sex", "person_id": "patient", "value_as_number": "value"}
_ON_DATES = {"eq": "on", "neq": "not on", "gt": "after", "gte": "on or after", "lt": "before", "lte": "on or before"}


def age_range(low: float | None, high: float | None) -> str:
    if low is None or high is None:
        return f"{low:g} or older" if high is None else f"{high:g} or younger"
    return f"{low:g}" if low == high else f"{low:g} to {high:g}"


def window_range(low: float | None, high: float | None) -> str:
    """What stands between two dates, as in "A is 0 to 30 days after B"."""
    if low is None or (high is not None and high <= 0 and low < 0):
        assert high is not None
        return _after(-high, None if low is None else -low, "before", "after")
    return _after(low, high, "after", "before")


def _after(low: float, high: float | None, after: str, before: str) -> str:
    low += 0.0  # turns -0.0 into 0.0
    if high is None:
        if low < 0:
            return f"at most {span(-low)} {before}, or any time {after},"
        return {0.0: f"on or {after}", 1.0: after}.get(low, f"at least {span(low)} {after}")
    if low < 0:
        return f"from {span(-low)} {before} to {span(high)} {after}"
    if low == high:
        return f"exactly {span(low)} {after}" if low else "on the day of"
    in_days = in_best_unit(high)[1] == "day" and not low % 1
    return f"{f'{low:g}' if in_days or not low else span(low)} to {span(high)} {after}"


class Phrasing:
    def __init__(
        self, model: Model, labels: Mapping[Scan, str], tests: list[ConceptTest], naming: Naming, dialect: str
    ) -> None:
        self._model, self._labels, self._naming, self._dialect = model, labels, naming, dialect
        self._tests = {test.test: test for test in tests}
        self._aggregates = {aggregate.value: aggregate for aggregate in model.aggregates}

    def quote(self, value: Value) -> str:
        sql = value.node.sql(self._dialect, comments=False, unsupported_level=ErrorLevel.IGNORE) if value.node else ""
        return excerpt(sql, 160) or value.name or "a computed value"

    def dates(self, bound: Bound) -> tuple[str, str]:
        return date_label(bound.later, self._labels), date_label(bound.earlier, self._labels)

    def say(self, test: Value, negated: bool = False) -> str:
        """Empty unless every part has plain words."""
        if test.op == "not":
            return self.say(test.args[0], not negated)
        if test.op == "and" and not negated and (both := self._range(test)):
            return both
        if test.op == "or" and not negated and (running := self._running(test)):
            return running
        if test.op in ("and", "or"):
            said = [(self.say(part, negated), part.op in ("and", "or")) for part in parts(test, test.op)]
            word = " and " if (test.op == "and") != negated else " or "
            return (
                word.join(f"({text})" if nested else text for text, nested in said) if all(t for t, _ in said) else ""
            )
        if found := self._tests.get(test):
            what = listed(sorted(found.texts), 5, "or") if found.texts else self._naming.concepts(found.ids)
            verb = "is not" if negated != (test.op == "neq") else "is"
            return f"{self._column(found.column)} {verb} {what}{', or a descendant' * found.descendants}"
        if age := age_limit(test, negated):
            return f"age {age_range(age.low, age.high)} at {date_label(age.at, self._labels)}"
        if bounds := bounds_of(test, negated):
            return self._window(bounds)
        missing = test.op == "is" and test.args[1].op == "null"
        if test.op == "exists" or ((missing or test.op == "member") and is_person(test.args[0])):
            scans = test.args[1].scans if test.op == "member" else test.scans
            labels = list(dict.fromkeys(self._labels[scan] for scan in scans if scan in self._labels))
            return f"has {'no' if negated != missing else 'a matching'} {listed(labels, 3, 'or')}" if labels else ""
        return self._threshold(test, negated) if test.op in COMPARISONS else ""

    def _running(self, test: Value) -> str:
        """An end that is missing, or not yet reached."""
        for missing, bound in (test.args, test.args[::-1]) if len(test.args) == 2 else ():
            if missing.op != "is" or missing.args[1].op != "null" or bound.op not in ("gt", "gte"):
                continue
            end, day = bound.args
            if end == missing.args[0] and is_date(end) and has_words(end, day):
                record, on = date_label(end, self._labels), date_label(day, self._labels)
                if any("_end_" in part.name for part in end.walk() if part.op == "column"):
                    when = "on" if bound.op == "gte" else "after"
                    return f"{record.removeprefix('the end of ')} is still running {when} {on}"
        return ""

    def _range(self, test: Value) -> str:
        """Two limits on one age or one window, as BETWEEN gives them."""
        if len(test.args) != 2:
            return ""
        low, high = map(age_limit, test.args)
        if low and high and low.at == high.at and low.high is None and high.low is None:
            return f"age {age_range(low.low, high.high)} at {date_label(low.at, self._labels)}"
        bounds = [bound for part in test.args[::-1] for bound in bounds_of(part)]
        opposed = len(bounds) == 2 and (bounds[0].later, bounds[0].earlier) == (bounds[1].earlier, bounds[1].later)
        return self._window(bounds) if opposed and all(map(bounds_of, test.args)) else ""

    def _window(self, bounds: list[Bound]) -> str:
        (later, earlier), days = self.dates(bounds[0]), [bound.days - bound.strict for bound in bounds]
        if bounds[0].calendar or not has_words(bounds[0].later, bounds[0].earlier) or later == earlier:
            return ""
        return f"{later} is {window_range(-days[1] if days[1:] else None, days[0])} {earlier}"

    def _threshold(self, test: Value, negated: bool) -> str:
        op, (subject, limit) = OPPOSITE[test.op] if negated else test.op, test.args
        if not subject.scans and not subject.serial:
            op, subject, limit = MIRROR[op], limit, subject
        if limit.op not in ("number", "text") or not (quantity := self._quantity(subject)):
            return ""
        if is_date(subject):
            return f"{quantity} is {_ON_DATES[op]} {limit.name}"
        return f"{quantity} {COMPARISONS[op]} {excerpt(limit.name)}"

    def key(self, value: Value) -> str:
        """A name for what is grouped by or summed up."""
        names = dict.fromkeys(self._column(part.name) for part in value.walk() if part.op == "column")
        alias = value.node.parent.alias.lower().replace("_", " ") if value.node and value.node.parent else ""
        alias = next((name for name, own in self._model.result.columns if own == value), alias).replace("_", " ")
        return self._quantity(value) or alias or (f"a value from {listed(list(names))}" if names else "a listed value")

    def _quantity(self, value: Value) -> str:
        if is_date(value) and not is_birth(value):
            return date_label(value, self._labels) if has_words(value) else ""
        if value.op == "year" and is_date(value.args[0]) and not is_birth(value):
            return f"the year of {date_label(value.args[0], self._labels)}" if has_words(value.args[0]) else ""
        if age := age_limit(Value("gte", (value, Value("number", name="0")))):
            sayable = value.op in ("sub", "datediff") and has_words(age.at)
            return f"age at {date_label(age.at, self._labels)}" if sayable else ""
        if value.op == "datediff" and all(map(is_date, value.args)):
            end, start = (date_label(arg, self._labels) for arg in value.args)
            return f"{value.name}s from {start} to {end}" if has_words(*value.args) else ""
        if (count := self._aggregates.get(value)) and value.op == "count":
            scans = [scan for row in counted_rows(self._model, count) for scan in row.scans if scan in self._labels]
            if len(scans) == 1 and any(map(is_person, count.keys)) and value.args[0].op in ("star", "column"):
                return f"the number of {self._labels[scans[0]]} records for each patient"
        if value.op == "column" and value.scan:
            own = value.name == "value_as_number"
            return f"the {self._labels.get(value.scan, noun_of(value.scan))} value" if own else self._column(value.name)
        return "patient" if stored(value) and is_person(value) else ""

    def _column(self, name: str) -> str:
        name = name.removesuffix("_concept_id")
        return _TRAITS.get(name, name.replace("_", " "))
