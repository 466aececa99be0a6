"""A measure and its breakdowns in words, alone or as one sentence with its patients."""

from collections.abc import Sequence
from dataclasses import replace

from clues_core.cohort.describe.phrases import Describer, with_article
from clues_core.cohort.describe.values import (
    period_suffix,
    statistic_words,
)
from clues_core.cohort.grammar.periods import day_in_words
from clues_core.cohort.plan import Plan
from clues_core.records.definition import (
    DEATH,
    EVERYONE,
    Anchor,
    AnnualPrevalence,
    Brands,
    CountEntries,
    CountPatients,
    CountRecords,
    Events,
    Index,
    Measure,
    Rate,
    Risk,
    Share,
    Stratum,
    Summary,
    Survival,
    Top,
    conjuncts,
)

_GROUPS = {"birth-year": "year of birth", "concept": "concept", "follow-up": "follow-up years",
           "years-since": "cumulative year of follow-up", "setting": "care setting",
           "month-of-year": "month of the year"}  # fmt: skip


def _listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


class MeasureDescriber(Describer):
    """A measure shares its named dates with the rules before it."""

    def plan(self, plan: Plan) -> str:
        who = "patients who " + " and ".join(self.criterion(item) for item in conjuncts(plan.cohort))
        who = "all patients" if plan.cohort == EVERYONE else who
        if isinstance(plan.measure, CountPatients):
            text = f"Count {who}"
        elif plan.cohort == EVERYONE and not isinstance(plan.measure, Share):
            text = self.measure(plan.measure)
            text = text[0].upper() + text[1:]
        else:
            text = f"Among {who}, {self.measure(plan.measure)}"
        return f"{text}{self.layout(plan)}."

    def layout(self, plan: Plan) -> str:
        """What follows the measure."""
        text = ", by " + _listed([self._stratum(stratum) for stratum in plan.strata]) if plan.strata else ""
        if plan.change:
            text += ", with the year-on-year change"
        if plan.periods_as_recorded:
            text += ", with observation periods as recorded"
        if plan.observed_only:
            text += ", using only records inside an observation period"
        elif "observation" in self._explicit:
            text += ", using records inside or outside observation periods"
        return text

    def _stratum(self, group: Stratum) -> str:
        if group.by == "age":
            return f"{group.width}-year age group {self._when(group.at)}"
        name = _GROUPS.get(group.by, group.by)
        name = f"{name} of {self._anchor(group.at)}" if isinstance(group.at, Anchor | Index) else name
        return name if group.complete else f"{name} without empty intervals"

    def measure(self, measure: Measure) -> str:
        return self._measure(measure) + ", each group for its own drug" * getattr(measure, "own_drug", False)

    def _measure(self, measure: Measure) -> str:
        match measure:
            case CountEntries():
                return "count patients and their entries"
            case CountRecords(events):
                return f"count {self.events(events, many=True)}"
            case Share(numerator, per):
                of = "of entries at which they" if measure.of == "entries" else "who"
                who = " and ".join(self.criterion(item) for item in conjuncts(numerator))
                return f"give the {'percentage' if per == 100 else f'number per {per:,}'} {of} {who}"
            case AnnualPrevalence(events, _, period, per) if measure.tally:
                what = self.events(events, many=measure.tally == "records")
                what = what if measure.tally == "records" else f"patients with {with_article(what)}"
                text = f"give the number of {what} per {per:,} patients under observation{period_suffix(period)}"
                return f"{text} on or after {self._anchor(measure.start)}" if measure.start else text
            case AnnualPrevalence(events, carried, period, per):
                counting = "counting earlier records" if carried else "counting records of that year only"
                if measure.day:
                    counting = f"counting {'earlier' if carried else 'ongoing'} records"
                    counting += f" on {day_in_words(measure.day)} of each year"
                text = (
                    f"give the annual prevalence of {self.events(events)} {counting} per {per:,}{period_suffix(period)}"
                )
                return f"{text} on or after {self._anchor(measure.start)}" if measure.start else text
            case Rate():
                return self._rate(measure)
            case Top(events, limit, others):
                by = "strengths of " * measure.strengths + "ingredients of " * measure.ingredients
                by += "concepts of " * (not by and (measure.first or measure.started is not None))
                by += "each patient's earliest " * measure.first
                by += f"starts (allowing gaps of {measure.started} days) among " * (measure.started is not None)
                return f"list the top {limit} {'other ' * others}{by}{self.events(events, many=True)}"
            case Survival(start, outcome, days):
                free = "" if outcome == Events((DEATH,)) else f" free of {self.events(outcome)}"
                horizon = f" at {days} days" if days else ""
                median = "median " * measure.median
                return (
                    f"give the {median}Kaplan-Meier survival{horizon}{free} after {self._anchor(start)}{_in(measure)}"
                )
            case Risk(start, outcome, days, competing):
                text = (
                    f"give the Aalen-Johansen risk of {self.events(outcome)} at {days} days after {self._anchor(start)}"
                )
                if competing and outcome == Events((DEATH,)):
                    return text
                return f"{text}, with death {'competing' if competing else 'censoring'}"
            case Brands(topic):
                return f"list the branded drugs for {self._topic(topic, False)}"
            case Summary():
                statistics = _listed([statistic_words(name) for name in measure.statistics])
                return f"give the {statistics} {self._quantity(measure)}{_in(measure)}"
        return "count patients"

    def _rate(self, rate: Rate) -> str:
        events, unit = rate.events, f"person-{rate.unit}"
        if not rate.recurrent and (rate.look_back or "look_back" in self._explicit):
            events = replace(events, washout=rate.look_back)
        parts = [
            f"give the {'event rate' if rate.recurrent else 'incidence'} of {self.events(events, many=rate.recurrent)}",
            f" per {f'{rate.per:,} {unit}s' if rate.per > 1 else unit}{period_suffix(rate.period)}",
            f" after {self._anchor(rate.start)}" if rate.start else "",
            ", counting that day too" * rate.same_day,
            f", with a clean window of {rate.clean} days" if rate.clean else "",
            f", not counting the first {rate.look_back} days of observation" * (rate.recurrent and rate.look_back > 0),
            *(f", until {with_article(self.events(until))}" for until in rate.until),
        ]
        return "".join(parts)

    def _quantity(self, s: Summary) -> str:
        if s.since and s.events:
            return f"change in value from the last ({self.events(s.since)}) to the first ({self.events(s.events)})"
        at = self._anchor(s.at) if isinstance(s.at, Anchor | Index) else ""
        one, many = (self.events(s.events), self.events(s.events, many=True)) if s.events else ("", "")
        following = "same-day or next" if s.same_day else "next later" if "same_day" in self._explicit else "next"
        ever = s.events and s.events.first and s.events == Events(s.events.topics, first=True)
        ending = f"{self.events(replace(s.events, first=False))}, if it is their first" if s.events and ever else one
        days = " in days" * (s.unit == "day")
        return {
            "age": f"age {self._when(s.at)}",
            "year": f"year of {at}",
            "history": f"observation time before {at}",
            "follow-up": f"observation time after {at}",
            "observed": "observed days per patient" if days else "observation time per patient",
            "time-to": f"time{days} from {at} to the {following} {ending}",
            "duration": f"duration of each {one}",
            "episode": f"duration of each continuous episode of {many}",
            "covered": f"duration of all use per patient of {many}",
            "gap": f"time{days} between successive {many}",
            "records": f"number of {'kinds of ' * bool(s.each)}{many} per patient",
            "value": f"{s.each} value per {'visit' if s.by_visit else 'patient'} of {many}"
            if s.each
            else f"value of each {one}",
            "dose": f"daily dose in {'micrograms' if s.micrograms else 'mg'} of each {one}",
            "adherence": f"adherence {self._use(s.events, s.days)}" if s.events else "",
        }[s.quantity]


def _in(measure: Summary | Survival) -> str:
    return f", in {measure.unit}s" * (measure.unit != "day")
