"""The choices that a question can leave unsaid, and the record of how one reading made them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from clues_core.cohort.facts import Facts
from clues_core.records import Decision, Option

_BESIDE_THE_INDEX = {
    "ever": "At any time",
    "before": "Before the index",
    "by": "By the index date",
    "covers": "On the index date",
    "during": "During that visit",
    "soon": "Within 30 days after it",
    "after": "After the index",
}
# key: (the question to ask, its options with the default first)
CATALOGUE: dict[str, tuple[str, dict[str, str]]] = {
    "age_at": (
        "Age on which date?",
        {"first": "At the first record", "any": "At any record", "record": "At each record counted",
         "end": "At the end of the data"},
    ),
    "index": ("Which record sets the date?", {"first": "The first record", "any": "Any record"}),
    "case_definition": ("How many diagnoses make a case?", {"one": "One record", "two": "At least two records"}),
    "descendants": (
        "Do narrower concepts count?", {"yes": "The concept and its descendants", "no": "The named concept only"}
    ),
    "window_edge": ("Does the same day count as within?", {"in": "Yes, from day 0", "out": "No, from day 1"}),
    "same_day": ("Does the same day count as before or after?", {"out": "No, strictly", "in": "Yes, the same day too"}),
    "observation": (
        "Must records fall inside an observation period?", {"no": "Not required", "yes": "Only records inside one"}
    ),
    "current_use": ("Taking it when?", {"ever": "At any time", "now": "At the end of the data"}),
    "direction": ("Within, on which side?", {"after": "After it", "around": "Before or after it"}),
    "grouping": (
        'How do "and" and "or" group?', {"or": '"Or" joins first: A and (B or C)', "and": '"And" joins first'}
    ),
    "list": ("All of the list, or any?", {"all": "All of them", "any": "Any of them"}),
    "negation": ("Without which?", {"neither": "None of them", "not-both": "Not all of them"}),
    "scope": ("What does the time limit apply to?", {"each": "Each item of the list", "last": "The last item only"}),
    "period_of": ("Which event must fall in the period?", {"outer": "The one named first", "anchor": "The other"}),
    "reference": ("Relative to which event?", {}),
    "onset": ("Does a repeat count as developing it?", {"any": "Any later record", "first": "Only the first ever"}),
    "made_when": ("Which records count?", {"then": "Those in that period", "ever": "Those at any time"}),
    "examples": ("The examples, or their whole class?", {"listed": "Only those listed", "class": "The whole class"}),
    "unit": ("Count patients or records?", {"records": "Records", "patients": "Distinct patients"}),
    "denominator": (
        "Out of whom?",
        {"all": "All patients", "anchored": "Patients with the reference event",
         "observed": "Patients under observation at the time"},
    ),
    "prevalent": (
        "Who is a case in the period?",
        {"recorded": "Those with a record in it", "carried": "Those with a record by its end"},
    ),
    "year_of": ("Counted in which year?", {"any": "Every year with a record", "first": "The year of the first record"}),
    "age_width": ("How wide are the age groups?", {"10": "10 years", "5": "5 years", "1": "Single years"}),
    "exposure": ("For that long in all, or at a stretch?", {"total": "In total", "continuous": "In one episode"}),
    "duration": (
        "The duration of what?",
        {"episode": "Each continuous episode", "duration": "Each record", "covered": "All of a patient's use"},
    ),
    "adherence": ("Adherence over which days?", {"span": "First to last day of use", "year": "The first 365 days"}),
    "washout": (
        "Who is a new user?",
        {"365": "After 365 observed days without it", "180": "After 180 observed days without it",
         "first": "Anyone, at the first record"},
    ),
    "elderly": ("Elderly from what age?", {"65": "65 or older", "75": "75 or older"}),
    "young": ("Young up to what age?", {"39": "Up to 39", "29": "Up to 29"}),
    "middle_aged": ("Middle age is which years?", {"45": "45 to 64", "40": "40 to 64"}),
    "reproductive": ("Reproductive age is which years?", {"49": "15 to 49", "44": "15 to 44"}),
    "recent": ("How recent?", {"1": "The last year of data", "2": "The last 2 years", "5": "The last 5 years"}),
    "frequent": ("How many records are frequent?", {"3": "At least 3", "5": "At least 5", "2": "At least 2"}),
    "long_term": ("How long is long-term?", {"365": "At least 365 days", "180": "At least 180 days",
                                             "90": "At least 90 days"}),
    "soon": ("How soon?", {"30": "Within 30 days", "90": "Within 90 days", "7": "Within 7 days"}),
    "rate": ("Which kind of rate?", {"share": "A percentage of patients", "incidence": "New cases per person-time"}),
    "look_back": (
        "When does time at risk begin?", {"0": "On the first observed day", "365": "After 365 observed days"}
    ),
    "first_of": ("The first since when?", {"next": "The first from then on", "ever": "Only the first ever"}),
    "exclusion": ("Leave out what?", {"patients": "Every patient who has it", "records": "Only its records"}),
    "counted": ("That many of what?", {"kinds": "Different ones", "records": "Records, repeats too"}),
    "cluster": ("Within that time of what?", {"each-other": "Of each other", "event": "Of the event named before"}),
    "adherent": ("Adherent from what share of days?", {"80": "80% of days covered", "90": "90% of days covered"}),
    "gap": ("After how long without it is a drug stopped?", {"30": "30 days", "60": "60 days", "90": "90 days"}),
    "stop_from": ("Stopped within that time of what?", {"start": "Of starting it", "other": "Of the other event"}),
    "persistence": (
        "What about those who leave before that day?",
        {"censored": "They are censored", "followed": "They are left out", "all": "They count as not persistent"},
    ),
    "alone": ("Alone in what sense?", {}),
    "first_line": (
        "What if another drug starts on the same day?", {"shared": "Both are first-line", "sole": "Neither is"}
    ),
    "first_treatment": (
        "The first drug from when?",
        {"from": "From that day on", "90": "Within 90 days", "later": "From the next day on"},
    ),
    "refills": ("Does a refill count?", {"starts": "No, only a drug that is started", "all": "Yes, any prescription"}),
    "washout_of": ("New to what?", {}),
    "switch": ("Must the first drug stop?", {"stopped": "Yes, no later record of it", "any": "No, it may go on"}),
    "survived": (
        "Who has survived?", {"observed": "Those still observed then", "no-death": "Anyone without a death by then"}
    ),
    "present": ("Who has it at that time?", {"by": "Anyone diagnosed by then", "covers": "Only if it has not ended"}),
    "history": ("A history of it, as of when?", {"before": "Before the index", "ever": "At any time"}),
    "observed_when": ("Observed that long when?", {"before": "Before the index", "total": "At any time"}),
    "diagnosed_then": (
        "Who was diagnosed then?", {"first": "Those first diagnosed then", "any": "Anyone with a record then"}
    ),
    "asked_when": ("When did that happen?", _BESIDE_THE_INDEX),
    "taken_when": ("When did they have it?", _BESIDE_THE_INDEX),
    "ruled_out_when": ("When does it rule patients out?", _BESIDE_THE_INDEX),
    "lately": ("Counted back from when?", {"index": "From the index date", "data": "From the end of the data"}),
    "value_when": ("Which value is that of the day?", {"last": "The last by then", "day": "Only one of that day"}),
    "known_by": ("Diagnosed by when?", {"ever": "At any time", "index": "By the index date"}),
    "visit_link": (
        "With that diagnosis in what sense?", {"visit": "Recorded in that visit", "known": "Known by the end of it"}
    ),
    "in_period": (
        "Out of those observed how long?", {"some": "On some day of the period", "throughout": "Throughout it"}
    ),
    "living": ("Who has an age on that date?", {"alive": "The living", "observed": "The living who are observed then"}),
    "one_sex": ("Out of whom, as only one sex has it?", {"sex": "That sex", "all": "Everyone"}),
    "new_case": ("Who is newly diagnosed?", {"first": "Anyone, at the first record",
                                             "observed": "Only after 365 observed days"}),
    "time_at_risk": (
        "When does time at risk end?",
        {"period": "With that observation period", "365": "After 365 days",
         "treatment": "With the treatment, allowing gaps of 30 days", "all": "With the last observation period"},
    ),
    "recurrence": ("Can it happen again?", {"first": "No, only the first ever counts",
                                            "episodes": "Yes, after 30 days without a record"}),
    "risk_estimate": (
        "What about those who leave early?",
        {"share": "They stay in the denominator", "cumulative": "They are censored, and death competes"},
    ),
    "no_end": ("How long does a record without an end last?", {"day": "Its start day", "goes-on": "It goes on"}),
    "on_the_day": ("Who has it on that day?", {"ongoing": "Only if it is ongoing", "by": "Anyone diagnosed by then"}),
    "age_in_rate": ("Age when?", {"index": "At the index", "yearly": "In each calendar year"}),
    "by_year": ("Which year?", {"calendar": "Each year in which they are observed", "index": "The year they entered"}),
    "these": ("Which patients?", {"numerator": "Those in the numerator", "denominator": "All in the denominator"}),
    "stays": ("Which stays?", {"for": "Those in which it was recorded", "all": "All stays of these patients"}),
    "earlier_cases": ("What about those who had it before?", {"out": "They are not at risk", "in": "They count too"}),
    "users_when": ("Who is it out of?", {"then": "Those with a record in that period", "by": "With one by its end"}),
    "horizon": ("At which of the times that were asked for?", {}),
    "swap": ("In place of what?", {}),
    "years": ("In both years, or in either?", {"both": "In both", "either": "In either"}),
    "readmitted": ("Readmitted within what time?", {"30": "30 days", "90": "90 days"}),
    "out_of": ("Out of what?", {"entries": "Admissions", "patients": "Patients"}),
    "hospital": ("Which visits are hospital visits?", {"inpatient": "Inpatient stays", "both": "Emergency visits too"}),
}  # fmt: skip
# Settings of an imported cohort. No question leaves them unsaid, so a team has no default for them.
OF_ATLAS: dict[str, tuple[str, dict[str, str]]] = {
    "prior_observation": ("How long observed before entry?", {"0": "No minimum", "365": "At least 365 days"}),
    "merge_gap": ("Across what gap are stays merged?", {"0": "None", "30": "30 days", "180": "180 days"}),
    "own_period": ("Must a rule's records lie in the entry's observation period?", {"no": "No, they count anywhere"}),
}


@dataclass
class Choices:
    """Answers the parser at each point that the wording leaves unsaid, and keeps what it answered."""

    given: Mapping[str, str] = field(default_factory=dict)
    team: Mapping[str, str] = field(default_factory=dict)
    # With these, the rules of study design add what a question leaves unsaid. A description is taken as it stands.
    facts: Facts | None = None
    made: dict[str, Decision] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)  # on words that were set aside, or taken loosely
    says: Callable[[str], bool] = lambda _: False  # whether the request has a pattern of words
    of_everyone: bool = False  # the words say "everyone", which no outcome narrows to one sex
    ever: bool = False  # the words ask who "ever" had a record, which is then no index
    lifelong: bool = False  # some word reaches over a whole history, so no time limit is spread to other records
    users: bool = False  # the words speak of a drug's "users", who in a period are those of that period
    past: bool = False  # the words speak of a history or of survivors, so no record is taken to be a recent one
    given_for: bool = False  # the words say that a drug is "for" an illness
    such: bool = False  # the words say "the first such", so it is among the records that were named
    beside_the_rest: bool = False  # those who lack a record are a group too, and have no date of it
    at_baseline: bool = False  # the words ask for Table 1 or name the day, so a history is that before the index
    treated_later: bool = False  # the words put patients in a group for a treatment, whenever it came

    def pick(self, key: str, *, open: bool = False, among: Sequence[str] | Mapping[str, str] | None = None) -> str:
        """The option in force. `among` narrows, reorders or relabels the options; the first is the default."""
        label, labels = CATALOGUE[key]
        if among is not None:
            labels = dict(among) if isinstance(among, Mapping) else {value: labels[value] for value in among}
        settled = self.team.get(key) in labels
        value = next(v for v in (self.given.get(key), self.team.get(key), *labels) if v in labels)
        earlier = self.made.get(key)
        if earlier is None or (open and not earlier.open):
            options = tuple(Option(value=v, label=text) for v, text in labels.items())
            self.made[key] = Decision(key=key, label=label, value=value, options=options, open=open and not settled)
        return value
