"""Notices of the irregular rows among those that a query reads. Each gives their number and their fate."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache

from clues_core.cohort.compile.records import matching
from clues_core.cohort.compile.trees import sql
from clues_core.cohort.sources import PERIODS, EventTable, Selector
from clues_core.omop.concepts import Vocabulary
from clues_core.omop.irregular import matters, surplus
from clues_core.omop.profile import Profile
from clues_core.records import Notice

UNCHECKED = Notice(
    code="records-unchecked",
    message="The records were not checked for repeats and impossible dates: that query was rejected, or timed out.",
)
_STANDS = "They are not mended for this query"
_DATES = {
    "undated": "have no date. They count as ever recorded, but fall in no period or window",
    "future": "are dated after today. They count unless a period leaves them out",
    "early": "are dated before the year of birth. They count as recorded, so the age at them is negative",
}
_ENDS = {
    "reversed": "end before they start",
    "open": "have no end date, or a placeholder for one",
}
_MENDED_END = "A duration leaves them out, and elsewhere they last their first day"
_MENDED_SUPPLY = (
    "They last their days of supply. Without any, a duration leaves them out, and elsewhere they last a day"
)
_REPEATS = {
    "split": "stand for a source code that another record of the same day also stands for",
    "copy": "are recorded more than once on the same day",
}


class Messy:
    """`mended` says whether the query is the planner's own, which mends what it can."""

    def __init__(self, vocabulary: Vocabulary, profile: Profile) -> None:
        self._said, self._profile = vocabulary.patients.said, profile
        self._surplus = lru_cache(maxsize=256)(self._count_surplus)

    def dates(self, selectors: Iterable[Selector]) -> Iterator[Notice]:
        for table, own in _by_table(selectors).items():
            found = self._profile.irregular(table, own) + Counter(early=self._profile.before_birth(table, own))
            for kind, words in _DATES.items():
                if found[kind]:
                    message = f"Some records that are read in {table.name} {words}: {self._records(found[kind])}."
                    yield Notice(code="record-dates", message=message, note=not matters(found[kind], found["all"]))

    def ends(self, selectors: Iterable[Selector], *, mended: bool, but: Collection[str] = ()) -> Iterator[Notice]:
        for table, found in self._counts(selectors):
            lead = f"Some records that are read in {table.name}"
            fate = _MENDED_SUPPLY if self._profile.has(table.name, "days_supply") else _MENDED_END
            for kind, words in _ENDS.items():
                if found[kind] and kind not in but:
                    message = f"{lead} {words}: {self._records(found[kind])}. {fate if mended else _STANDS}."
                    note = mended and not matters(found[kind], found["all"])
                    yield Notice(code=f"{kind}-ends", message=message, note=note)
            # A few are the last prescriptions before observation ends.
            if found["cut"] and matters(found["cut"], found["all"]):
                message = (
                    f"{lead} end on their first day despite a longer supply: {self._records(found['cut'])}. {_STANDS}."
                )
                yield Notice(code="record-dates", message=message)

    def repeats(self, selectors: Iterable[Selector]) -> Iterator[Notice]:
        """For records that are counted."""
        for table, own in _by_table(selectors).items():
            for kind, words in _REPEATS.items() if table.concept else ():
                count = self._surplus(table, own, kind)
                if count and (kind == "split" or matters(count, self._profile.irregular(table, own)["all"])):
                    message = (
                        f"Some records that are counted in {table.name} {words}, and each counts: "
                        f"{self._records(count)} too many. To count a day once, ask for records “on different days”."
                    )
                    yield Notice(code="repeated-records", message=message)

    def periods(self, *, mended: bool, overlaps: bool) -> Iterator[Notice]:
        """`overlaps` says whether periods that overlap or adjoin would change the query's figures."""
        found = self._profile.irregular(PERIODS)
        fates = {
            "reversed": ("end before they start", "They were left out"),
            "undated": ("have no start date", "They were left out"),
            "open": ("have no end date, or one in the future", f"They end with the data, on {self._profile.last_date}"),
        }
        for kind, (words, fate) in fates.items():
            if found[kind]:
                message = (
                    f"Some observation periods {words}: {self._records(found[kind])}. {fate if mended else _STANDS}."
                )
                yield Notice(code="periods", message=message, note=mended and not matters(found[kind], found["all"]))
        if early := self._profile.before_birth(PERIODS):
            message = (
                f"Some observation periods start before the patient was born: {self._records(early)}. They are taken "
                "as recorded, so person-time and look-backs can be too long."
            )
            yield Notice(code="periods", message=message, note=not matters(early, found["all"]))
        if overlaps and not mended and (count := sum(self._profile.touching_periods)):
            message = (
                f"Some observation periods overlap or adjoin an earlier one: {self._records(count)}. Unless the query "
                "merges them, time can count twice, and a look-back stops where two meet."
            )
            yield Notice(code="periods", message=message)

    def repeated(self, table: str, *, mended: bool = True) -> Iterator[Notice]:
        """For person or death, which should have one row for each patient."""
        found = self._profile.repeats(table)
        said = [f"The table {table} has more than one row for {self._said(found.patients)}."]
        said.append("Each counts once." if mended else f"{_STANDS}.")
        if found.conflicting and mended:
            chosen = "the earliest date" if table == "death" else "one of the rows"
            what = "the date" if table == "death" else "birth year, sex, race or ethnicity"
            said.append(f"For {self._said(found.conflicting)} they differ in {what}, and {chosen} was taken.")
        if found.patients:
            yield Notice(code=f"repeated-{table}s", message=" ".join(said), note=mended and not found.conflicting)

    def births(self, *, averaged: bool) -> Iterator[Notice]:
        count, everyone = self._profile.impossible_births
        if count:
            message = f"This database has no year of birth, or an impossible one, for {self._said(count)}."
            yield Notice(code="birth-years", message=message, note=not (averaged or matters(count, everyone)))

    def shift(self, *, by_calendar: bool) -> Iterator[Notice]:
        if count := self._profile.shifted:
            lead = f"The dates are shifted into the future: {self._records(count)} start after today."
            effect = (
                f"This query depends on the calendar, or on the end of the data ({self._profile.last_date}). If each "
                "patient has a shift of their own, neither means anything."
                if by_calendar
                else "The days between a patient's records do not depend on that."
            )
            yield Notice(code="shifted-dates", message=f"{lead} {effect}", note=not by_calendar)

    def _records(self, count: int) -> str:
        return self._said(count, "record")

    def _counts(self, selectors: Iterable[Selector]) -> Iterator[tuple[EventTable, Counter[str]]]:
        return ((table, self._profile.irregular(table, own)) for table, own in _by_table(selectors).items())

    def _count_surplus(self, table: EventTable, selectors: tuple[Selector, ...], kind: str) -> int:
        query = surplus(table, self._profile.warehouse.tables[table.name], kind, ":read")
        read = matching(selectors) if all(selector.column for selector in selectors) else sql("1 = 1")
        return int(self._profile.warehouse.lookup(sql(query, read=read))[0][0]) if query else 0


def _by_table(selectors: Iterable[Selector]) -> dict[EventTable, tuple[Selector, ...]]:
    found: dict[EventTable, tuple[Selector, ...]] = {}
    for selector in dict.fromkeys(selectors):
        found[selector.table] = (*found.get(selector.table, ()), selector)
    return found
