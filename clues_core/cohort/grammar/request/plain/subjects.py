"""Whom a request is about and what it asks of them, where neither "among" nor the order of the words tells."""

from dataclasses import replace

from clues_core.cohort.grammar.request.idioms import has
from clues_core.cohort.grammar.request.parts.items import PEOPLE, Fact, Item, Limit, Mention, say, unfit
from clues_core.cohort.grammar.request.parts.scanning import Part
from clues_core.cohort.grammar.request.parts.whole import Request
from clues_core.cohort.grammar.request.plain.roles import follows, has_verb, is_finite, scopes
from clues_core.records.definition import CALENDAR

_BEFORE_A_SUBJECT = {"is", "are", "was", "were", "it", "for", "that", "of", "a", "an", "the", "our", PEOPLE}
_ONE_PERSON = ("smoker", "ic", "ive", "eur")  # "a diabetic", "a hypertensive"


def _is_a_person(item: Item) -> bool:
    single = isinstance(item, Mention) and item.led_by("a an") and item.tokens[-1].text.endswith(_ONE_PERSON)
    return item.of_people or (single and item.kind == "condition")


def of_a_frequency(r: Request) -> None:
    """ "How often are women diagnosed with it?" and "the chance that a smoker gets it" are out of their subject."""
    cue = r.cue("rate risk prevalence")
    if not (cue and follows(r, cue)) or r.is_a_group or r.cue("percent count"):
        return
    subject, *rest = follows(r, cue)
    if not (_is_a_person(subject) and subject.lead and set(subject.lead) <= _BEFORE_A_SUBJECT):
        return
    verbs = (i for i in rest if is_finite(i) or has_verb(i) or i.led_by("to getting having"))
    verb = next((item for item in verbs if not (item.link or item.led_by("who that whose"))), None)
    if verb and not any(item.place < cue.place and item.line is cue.line for item in r.items):
        subject.lead, subject.of_people = ("among", PEOPLE), True
        timed = r.blocks or r.horizon or r.limits or getattr(verb, "limited", False)
        state = verb.kind == "drug" or verb.lead[-1:] in (("have",), ("has",), ("be",), ("is",))
        verb.lead, verb.of_people = ("do", *verb.lead), False
        if state and not timed:  # neither their prescriptions nor their new cases are counted
            cue.part = replace(cue.part, kind="percent", value="percent")


def deaths_per_people(r: Request) -> None:
    """ "Deaths per 1,000 patients with diabetes" is their mortality."""
    for m in (m for m in r.mentions if m.place < r.scaled_at and not (m.of_people or m.negated)):
        if [(head.kind, head.value) for head in m.heads] == [("death", "noun")] and not r.cue("percent stat"):
            m.heads = [replace(m.heads[0], value="rate")]
            r.cues[:] = [cue for cue in r.cues if cue.name != "count"]


def dates_the_breakdown(r: Request) -> None:
    """In "strokes in warfarin users by year", the year is that of the stroke."""
    first, others = next(iter(r.items), None), r.items[1:]
    if not (isinstance(first, Mention) and first.is_required and others) or first.of_people:
        return
    if not scopes(others[0]) or any(cue.name != "count" for cue in r.cues) or first.names_events or first.said:
        return
    if first.is_mortality:
        return
    for group in (g for g in r.groups if g.by in (*CALENDAR, "age") and not (g.anchor or g.day or first.limited)):
        which = first.marks & {"first", "new"}
        lead = ("their",) if group.by == "age" or first.kind == "death" else ("any",)
        if first.kind in ("condition", "death") and any(isinstance(item, Mention) for item in others):
            group.anchor = Mention(heads=first.heads, links=first.links, marks=which, lead=lead)


def survived_it(r: Request) -> None:
    """To survive a stay is not to die in it. Of anything else, it takes a length of time."""
    for fact in [f for f in r.items if isinstance(f, Fact) and f.about == "alive" and not f.period]:
        if not has("~survive", fact.tokens) or r.cue("time survival") or fact.end in r.people:
            continue
        stays = [m for m in r.mentions if m.about == {"inpatient"} and m.is_required]
        later = [item for item in r.items if item.place > fact.place and item not in stays]
        survives = any(item.place == fact.end and not item.link for item in r.items)  # it has an object
        happened = any(m.kind in ("procedure", "visit") and "ever" not in m.marks for m in r.mentions)
        if not (survives or (happened and fact.tokens[0].text != "still")):
            continue
        if len(stays) != 1 or later or fact.line.role or r.limits or r.horizon or stays[0].limits:
            unfit(fact.tokens, "Say for how long, as in “survived 30 days after it”.")
        r.items.remove(fact)
        r.restated |= {"alive", "no"}
        stays[0].lead, stays[0].of_people, stays[0].link = ("among", PEOPLE), True, ""
        death = Part("death", "verb", tuple(fact.tokens))
        place = max(fact.end, stays[0].end)
        died = Mention(heads=[death], setting="inpatient", lead=("did",), line=fact.line, tokens=fact.tokens)
        r.items.append(replace(died, negated=not fact.negated, place=place, end=place + 1))


def came_first(r: Request) -> None:
    """Statin users who "had an MI first" had it before the statin. For an illness, such a drug is first-line."""
    for m in r.mentions:
        first = m.marks == {"first"} and m.tokens[-1].text == "first"
        begun = m.marks == {"start"} and m.lead[-1:] == ("with",) and m.kind == "drug"
        others = [o for o in r.mentions if o.is_required and o is not m]
        ordered = any(o.limits or "later" in o.marks for o in others)
        if not (m.heads and (first or begun)) or m.limited or m.negated or m.line.name or ordered or r.cue("top time"):
            continue
        others = [o for o in others if o.kind == m.kind] or others
        if len(others) != 1 or others[0].place > m.place or others[0].links:
            continue
        treats = others[0].kind == "condition" and m.kind in ("drug", "procedure")
        if treats and not (begun or has("tried", m.tokens)):
            unfit(m.tokens, "Say “before …”, or “as first-line treatment”.")
        if treats:
            m.marks, m.after_term = set(), say("first line")
        elif first:
            m.marks, m.limits = set(), [Limit("before", anchor=replace(others[0], marks={"first"}, lead=("their",)))]
