"""Gives a length, as in "that lasted longer than a week", to the stay that it is said of."""

from dataclasses import replace

from clues_core.cohort.grammar.request.parts.items import Mention, say, unfit
from clues_core.cohort.grammar.request.parts.mentioning import FINITE
from clues_core.cohort.grammar.request.parts.scanning import Amount, Part
from clues_core.cohort.grammar.request.parts.state import Gathering
from clues_core.cohort.grammar.request.parts.whole import Cue

_NO_LENGTH = "side apart each_other observation within gap washout mark.later mark.prior"
_LONGEST = 90  # days. Beyond that, a bare length of time is more likely one of follow-up


def length(g: Gathering) -> bool:
    row, start, request = g.row, g.row.at, g.request
    first, named = row.peek(), row.sees("lasted measure.stay")
    span = row.peek(named)
    if span.kind != "span" or not span.value.open or row.sees(_NO_LENGTH, named + 1):
        return False
    stays = [m for m in request.mentions if m.about == {"inpatient"}]
    stay = stays[-1] if stays and (stays[-1].line is g.line or stays[-1] is g.current) else None
    if first.kind == "measure":
        fits = not request.anchors and len(stays) == bool(stay)
    else:
        fits = bool(stay and stay in (request.mentions[-1], g.current) and (named or _says_how_long(g, stay, span)))
        fits = fits and not any(
            stay and cue.place > stay.place and cue.name not in ("count", "percent") for cue in request.cues
        )
    if not fits:
        return False
    if first.kind == "measure" and row.sees("stat", -1):  # "the mean length of stay for stays over 3 days"
        request.cues.append(Cue(first, g.line, start))
    row.at += named + 1
    if "total" in row.peek().lead or g.link in ("or", ", or", "versus"):
        unfit(row.tokens_since(start), "The planner limits the length of each stay.")
    g.current, g.link = _limited(g, stay, start), ""
    amount = span.value
    days = Amount(amount.days, amount.high and Amount(amount.high, unit=amount.unit).days, amount.comparison)
    g.current.after_term += say(f"lasting {days} days")
    return True


def _says_how_long(g: Gathering, stay: Mention, span: Part) -> bool:
    """Without a word such as "lasted". "No admissions for a year" and "the risk over 30 days" are no lengths."""
    if g.link or stay is not g.current or g.row.sees("people", -1):  # "patients of more than 85 years"
        return False
    if span.tokens[0].text in ("longer", "shorter") or span.lead == ("of",):
        return True
    stayed = any(token.text.startswith("stay") for token in stay.tokens)
    led = (stayed and not span.lead) or (span.lead in (("are",), ("were",)) and stay.heads[0].kind == "visit")
    led = led or (span.lead == ("for",) and (stayed or stay.heads[0].kind == "went"))
    followed = g.request.cue("risk rate incidence cumulative") and span.tokens[0].text == "over"
    return led and not (stay.negated or followed) and span.value.days <= _LONGEST


def _limited(g: Gathering, stay: Mention | None, start: int) -> Mention:
    """The stay that takes the length. What a share is of stays out of its denominator, so that is a mention apart."""
    first, said = g.row.parts[start], g.row.tokens_since(start)
    relative = first.led_by("that which who whose with where")
    asked = (first.kind == "lasted" or first.led_by(FINITE)) and not relative
    asked = asked or any(
        stay and stay.place < cue.place == start - 1 for cue in g.request.cues if cue.name == "percent"
    )
    if stay and (stay.limits or stay.after_term or (stay.negated and asked) or "readmitted" in stay.marks):
        unfit(said, "Put it right after the stay.")
    if stay and not (asked and g.request.cue("percent risk rate prevalence")):
        return stay
    if stay and (stay.marks or stay.count or stay.last):
        unfit(said)
    own = Mention(heads=[replace(first, kind="visit", value="inpatient")], lead=("had",) if asked else first.lead)
    if stay and (stay.of_people or g.request.people):  # a share of visits is tested on each visit anyway
        own.reason, own.period = stay.reason, stay.period
    g.add(own, start)
    return own
