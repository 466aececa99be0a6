"""Reads a definition that is written as lines: entry, rules, exit and measure. The grammar reads each line's words."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any, Literal

from clues_core.cohort.plan import CLEAN_ONLY, FIGURES, Plan, normal, with_outcome
from clues_core.errors import Declined
from clues_core.records.definition import (
    INDEX,
    QUALIFIED,
    Anchor,
    AnnualPrevalence,
    Cohort,
    CountPatients,
    Criterion,
    Dated,
    Entry,
    Events,
    Exit,
    ExposureEnd,
    Figure,
    FixedTime,
    Has,
    ObservationEnd,
    Period,
    Pick,
    Rate,
    Rule,
    Share,
    Summary,
    Survival,
    Top,
    Topic,
    all_of,
    conjuncts,
    find,
    rewrite,
)

# From a sentence, and the topics that its quoted words stand for, to its plan.
Parse = Callable[[str, Mapping[str, Topic]], Plan]

_QUOTED = r'["“]([^"“”]*)["”]'
_LINE = re.compile(
    rf"(?:in {_QUOTED}, )?(entry|observation|rule|keep|exit|censor|merge|until|outcome|records|measure|covariate"
    rf"|date [a-z]+)(?: \d+)? ?(?:{_QUOTED})?"
    r" ?: ?(.*?)\.?",
    re.IGNORECASE,
)
_HEADING = re.compile(rf"(?:group(?: \d+)? ?{_QUOTED}|all groups) ?:", re.IGNORECASE)
_SPAN = r"(\d{1,6}) (day|week|month|year)s?"
_SHARED = ("outcome", "records", "measure", "covariate")  # by all groups, wherever the line stands
_DAYS = {"day": 1, "week": 7, "month": 30, "year": 365}
_PICKS: dict[str, Pick] = {
    "earliest": "first", "first": "first", "latest": "last", "last": "last", "every": "all", "any": "all", "each": "all"
}  # fmt: skip
_FORMS = {
    "entry": "their earliest diagnosis of asthma",
    "observation": "only a record with 365 observed days before it and 0 after is an entry",
    "rule": "they have no diagnosis of stroke before entry",
    "keep": "each patient's first entry that meets the rules",
    "exit": "365 days after entry",
    "censor": "at a diagnosis of stroke",
    "merge": "an entry up to 30 days after an exit continues that stay",
    "until": "observed time counts only before a diagnosis of obesity",
    "outcome": "a diagnosis of stroke within 30 days after entry",
    "records": CLEAN_ONLY,
    "measure": "count patients",
    "covariate": "a diagnosis of stroke before entry",
}


class _Misfit(Exception):
    """A line that has not the form of its kind."""


def is_protocol(text: str) -> bool:
    """A label such as "Outcome" could be a heading in a request, where not every line has one of ours."""
    lines = [_LINE.fullmatch(line) for line in _lines(text)]
    ours = [line[2].lower() for line in lines if line]
    titled = (
        len(lines) > 2 and lines[0] is None and ours == ["entry"] and not _HEADING.match(text.strip())
    )  # a list under a title
    return (len(lines) > 1 and all(lines)) or (not titled and not {"entry", "rule"}.isdisjoint(ours))


def read_protocol(text: str, parse: Parse) -> dict[str, Any]:
    """The fields of a definition, all but its concept sets. A covariate is its records and its figure."""
    drafts: dict[str, _Draft] = {}
    groups: list[_Draft] = []
    under: list[_Draft] = []  # the groups that the last heading names
    for number, line in enumerate(_lines(text), 1):
        if heading := _HEADING.fullmatch(line):
            if heading[1] is not None:
                groups.append(_Draft(parse, [other for other in drafts if other], Cohort(name=heading[1])))
            under = groups[:] if heading[1] is None else groups[-1:]
            if not under or "" in drafts:
                raise Declined(f"Line {number}: start with “Group “name”:”, and put shared lines under “All groups:”.")
            for group in under:  # dates are lettered afresh under each heading
                group.seen -= {label for label in group.seen if label.startswith("date ")}
            continue
        found = _LINE.fullmatch(line)
        if found is None:
            raise Declined(f"Line {number} starts with none of: {', '.join(f'“{k.title()}:”' for k in _FORMS)}.")
        owner, label, name, body = found.groups("")
        try:
            if under and not owner:
                _add_to_groups(groups if label.lower() in _SHARED else under, label.lower(), name, body)
            else:
                new = _Draft(parse, [other for other in drafts if other], Cohort(name=owner))
                drafts.setdefault(owner, new).add(label.lower(), name, body)
        except _Misfit:
            form = _FORMS.get(label.lower(), _FORMS["entry"])
            raise Declined(f"Line {number} was not understood. Word it as in “{label}: {form}”.") from None
        except Declined as refusal:
            raise Declined(f"Line {number}: {refusal}", words=refusal.words) from None
    own = drafts.pop("", _leading(groups) if groups else _Draft(parse, [], Cohort()))
    if any(draft.plan or draft.outcome or draft.covariates for draft in drafts.values()):
        raise Declined("A cohort that is used by name has no measure of its own.")
    plan = own.plan or Plan(CountPatients())
    if own.outcome:
        takes = isinstance(plan.measure, Rate | AnnualPrevalence | Summary | Survival | Top)
        if not takes or with_outcome(plan.measure, Events(own.outcome.topics)) != plan.measure:
            raise Declined("“Outcome” limits the records of a rate or the like. Name the same ones in “Measure”.")
        plan = replace(plan, measure=with_outcome(plan.measure, own.outcome))
    parts = {
        name: getattr(plan, name) for name in ("measure", "strata", "change", "observed_only", "periods_as_recorded")
    }
    parts["clean_only"] = "records" in own.seen
    parts["covariates"] = own.covariates
    parts |= {"groups": tuple(group.cohort for group in groups)} if groups else {"cohort": own.cohort}
    return {"cohorts": tuple(draft.cohort for draft in drafts.values()), **parts}


def _leading(groups: list["_Draft"]) -> "_Draft":
    """The group in which the measure is read. It may refer to the entry, which not every group need have."""
    return max(
        groups, key=lambda group: (bool(group.plan or group.outcome or group.covariates), bool(group.cohort.entry))
    )


def _add_to_groups(groups: list["_Draft"], label: str, name: str, body: str) -> None:
    if label not in _SHARED:
        for group in groups:
            group.add(label, name, body)
        return
    lead = _leading(groups)
    known = len(lead.cohort.rules)
    lead.add(label, name, body)
    for group in (group for group in groups if group is not lead):
        group.cohort = replace(group.cohort, rules=(*group.cohort.rules, *lead.cohort.rules[known:]))


def _lines(text: str) -> list[str]:
    return [" ".join(line.split()).lstrip("-•* ") for line in text.splitlines() if line.strip()]


def _match(pattern: str, text: str) -> tuple[str, ...]:
    if (found := re.fullmatch(pattern, text, re.IGNORECASE)) is None:
        raise _Misfit
    return found.groups("")


def _day(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise Declined(f"{text} is not a date.") from None


def _days(number: str, unit: str) -> int:
    return int(number) * _DAYS[unit.lower()] if number else 0


@dataclass
class _Draft:
    """One cohort, as its lines come in."""

    parse: Parse
    named: list[str]  # the cohorts that it may use
    cohort: Cohort
    plan: Plan | None = None
    outcome: Events | None = None  # the measure's records, with their limits
    dates: dict[str, Dated] = field(default_factory=dict)
    covariates: list[tuple[Events, Figure]] = field(default_factory=list)
    seen: set[str] = field(default_factory=set)

    def add(self, label: str, name: str, body: str) -> None:
        if label in self.seen - {"rule", "censor", "until", "covariate"}:
            raise Declined(f"There is already a line “{label.capitalize()}”. Keep one.")
        self.seen.add(label)
        cohort, exit = self.cohort, self.cohort.exit or Exit()
        match label:
            case "entry":
                cohort = replace(cohort, entry=self._entry(body))
                self.dates |= {"entry": INDEX, "qualifying": QUALIFIED}
            case "observation":
                pattern = r"only a record with (\d{1,6}) observed days before it and (\d{1,6}) after is an entry"
                before, after = map(int, _match(pattern, body))
                if cohort.entry is None:
                    raise Declined("It limits the entry, so it comes after the line “Entry”.")
                cohort = replace(cohort, entry=replace(cohort.entry, observed_before=before, observed_after=after))
            case "rule":
                met = self._criterion(re.sub(r"(?i)^(they|patients who|who) ", "", body))
                cohort = replace(cohort, rules=(*cohort.rules, Rule(met, name)))
            case "keep":
                (pick,) = _match(r"(?:each patient's |their |the )?(first|last) entry(?: that meets the rules)?", body)
                entry = cohort.entry
                if not (entry and len(entry.events) == 1 and entry.events[0].first):  # else there is only one
                    cohort = replace(cohort, keep=_PICKS[pick.lower()])
            case "exit":
                cohort = replace(cohort, exit=replace(exit, end=self._end(body)))
            case "censor" if day := re.fullmatch(r"(?i)on (\d{4}-\d\d-\d\d)", body):
                cohort = replace(cohort, exit=replace(exit, period=Period(None, _day(day[1]))))
            case "censor":
                censor = self._events(re.sub(r"(?i)^at ", "", body))
                cohort = replace(cohort, exit=replace(exit, censors=(*exit.censors, censor)))
            case "merge":
                gap = _days(*_match(rf"an entry up to {_SPAN} after an exit continues that stay", body))
                cohort = replace(cohort, exit=replace(exit, merge_gap=gap))
            case "until":
                last = self._events(re.sub(r"(?i)^observed time counts only before ", "", body))
                cohort = replace(cohort, until=(*cohort.until, last))
            case "outcome":
                self.outcome = self._events(body)
            case "covariate":
                figure = next(name for name, lead in FIGURES.items() if body.lower().startswith(lead))
                self.covariates.append((self._events(body[len(FIGURES[figure]) :]), figure))
            case "records":
                _match(re.escape(CLEAN_ONLY), body)
            case "measure":
                cohort = replace(cohort, rules=(*cohort.rules, *self._measure(body)))
            case _:
                entry = self._entry(body)
                if len(entry.events) > 1:
                    raise _Misfit
                self.dates[label] = normal(Anchor(entry.events[0], "any" if entry.which == "all" else entry.which))
        self.cohort = cohort

    def _entry(self, body: str) -> Entry:
        if ever := re.fullmatch(r"(?i)(?:their|the) first[- ]ever (.*?)(?:, if (lasting .*? days?\b)?(.*))?", body):
            events = self._events(f"a {ever[1]} {ever[2] or ''} for the first time {ever[3] or ''}")
            return Entry((events,))
        pick, rest = _match(rf"(?:their |the )?({'|'.join(_PICKS)}) (.*)", body)
        several = re.fullmatch(r"(?i)record among: (.*)", rest)
        items = re.findall(rf"(?:{_QUOTED.replace('(', '(?:')}|[^;])+", several[1]) if several else [f"a {rest}"]
        return Entry(tuple(map(self._events, items)), _PICKS[pick.lower()])

    def _end(self, body: str) -> ObservationEnd | FixedTime | ExposureEnd:
        body = re.sub(r"(?i),? or at the end of observation(?: if earlier)?$", "", body)
        if re.fullmatch(r"(?i)(at )?the end of observation", body):
            return ObservationEnd()
        if fixed := re.fullmatch(rf"(?i){_SPAN} after (the end of )?entry", body):
            edge: Literal["start", "end"] = "end" if fixed[3] else "start"
            return FixedTime(_days(fixed[1], fixed[2]), edge)
        found = _match(rf"(?:at|{_SPAN} after) the end of continuous (.*), bridging gaps of {_SPAN}", body)
        return ExposureEnd(self._events(found[2]), _days(*found[3:]), _days(*found[:2]))

    def _events(self, text: str) -> Events:
        met = self._criterion(f"have {text}", dated=False)
        if not isinstance(met, Has) or met != Has(met.events):
            raise _Misfit
        return met.events

    def _criterion(self, text: str, *, dated: bool = True) -> Criterion:
        """As a share's numerator, which is taken as it stands: no record is presupposed, and nothing is reordered."""
        plan = self._plan(f"give the percentage who {text}", dated=dated)
        if not isinstance(plan.measure, Share) or plan != Plan(Share(plan.measure.numerator)):
            raise _Misfit
        return plan.measure.numerator

    def _measure(self, body: str) -> Iterator[Rule]:
        """Sets the plan, and gives any rules that its words add."""
        text = re.sub(r"(?i),? over all observed time$", "", body)
        plan = self._plan(text, dated=True)
        if text != body:
            if not isinstance(plan.measure, Rate):
                raise _Misfit
            plan = replace(plan, measure=replace(plan.measure, start=None))
        if plan.exit:
            raise Declined("The end of time at risk has a line of its own, as in “Exit: 365 days after entry”.")
        self.plan = plan
        implied = [Has(anchor.events) for anchor in find((plan.measure, plan.strata), Anchor)]
        return (Rule(item) for item in conjuncts(plan.cohort) if item not in implied)

    def _plan(self, text: str, *, dated: bool) -> Plan:
        """The entry and the dates go to the grammar as terms. With `dated`, an unsaid date is the entry's."""
        stand_ins = {name: Topic("cohort", f"\n{name}") for name in self.dates}
        topics = stand_ins | {f"cohort {name}".lower(): Topic("cohort", name) for name in self.named}

        def marked(found: re.Match[str]) -> str:
            if found[1] is not None:
                return f'"cohort {found[1]}"'
            name = found[0].lower() if found[0].lower().startswith(("date ", "qualifying")) else "entry"
            return f'"{name}"' if name in stand_ins and found[2] is None else found[0]

        text = re.sub(r"(?i)\bstay(s?) in the cohort\b", r"record\1 of the cohort", text)
        dates = r"(?:cohort )?entry|(?:the )?index(?: date)?|qualifying|date [a-z]{1,3}"
        pattern = rf"the cohort {_QUOTED}|{_QUOTED}|\b(?:{dates})\b"
        text = re.sub(pattern, marked, text, flags=re.IGNORECASE)
        lead = 'Among patients who have a record of "entry", ' if dated and "entry" in stand_ins else ""
        dated_by = {Events((topic,)): self.dates[name] for name, topic in stand_ins.items()}
        return with_dates(self.parse(lead + text, topics), dated_by)


def with_dates(plan: Plan, dates: Mapping[Events, Dated]) -> Plan:
    """Each date in place of the records that stood in for it."""
    kept = tuple(item for item in conjuncts(plan.cohort) if item not in [Has(events) for events in dates])
    plan = replace(plan, cohort=all_of(*kept))
    plan = rewrite(plan, lambda part: dates.get(part.events, part) if isinstance(part, Anchor) else part)
    if any(Events((topic,)) in dates for topic in find(plan, Topic)):
        raise Declined("The entry, or a date, can only date something else, as in “within 30 days after entry”.")
    return plan
