"""A question that compares groups as one definition, from the plain question of each group."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from clues_core.cohort.arms import Unlike, by_their_stays, side_by_side, with_and_without
from clues_core.cohort.decisions import Choices
from clues_core.cohort.entry import checked
from clues_core.cohort.grammar.comparison import Split, splits
from clues_core.cohort.grammar.comparison_frames import Words, plain_frame
from clues_core.cohort.grammar.parse import causal_words, is_known
from clues_core.cohort.grammar.request.idioms import has
from clues_core.errors import Declined
from clues_core.records.definition import (
    INDEX,
    QUALIFIED,
    CountPatients,
    CountRecords,
    Definition,
    Events,
    Rate,
    Risk,
    Survival,
    Window,
    find,
)

Read = Callable[[Words, Choices], Definition]
_EXAMPLE = "as in “Among adults, what is the incidence of stroke in new users of warfarin versus apixaban?”"


class Unclear(Declined):
    """The words could not be divided between the groups."""


def read_question(tokens: Words, choices: Choices, read: Read) -> Definition:
    """A question without groups is read as it stands."""
    frame = plain_frame(tokens)
    if frame is None or causal_words(tokens) or not all(map(is_known, tokens)):
        return read(tokens, choices)
    plain = None
    with suppress(Declined):
        plain = read(tokens, replace(choices, made={}))
    reason = None
    for tier in splits(frame):
        found: dict[Definition, tuple[Split, Choices]] = {}
        for split in tier:
            own = replace(choices, made={})
            try:
                found[read_groups(split, own, read)] = split, own
            except Declined as refusal:
                reason = refusal if isinstance(refusal, Unlike) or (frame.explicit and not reason) else reason
        if len(found) == 1:
            ((definition, (split, own)),) = found.items()
            check_counted(definition, tokens)
            if plain is None or _says_more(split, plain):
                choices.made.update(own.made)
                return definition
        if found:
            reason = _unclear()
        if found or isinstance(reason, Unlike):  # the words were understood, so a looser reading would be a wrong one
            break
    if plain is None and (reason or frame.explicit):
        raise reason or _unclear()
    return read(tokens, choices)


def check_counted(definition: Definition, tokens: Words) -> None:
    """In "compare bleeding in the first year in A and B", the bleeding is no criterion."""
    later = any(window.days and (window.days.high or 0) > 0 for window in find(definition.groups, Window))
    later = later or any(e.topics[0].domain == "measurement" and not e.value for e in find(definition.groups, Events))
    later = later or has("(compare|comparing) [the] §condition (in|between|among|for)", tokens)
    later = (
        later or has("<mortality>", tokens) or (has("§condition (in|among)", tokens[:2]) and has("<term>", tokens[2:]))
    )
    if later and isinstance(definition.measure, CountPatients) and not has("<how_many>|<counted>", tokens):
        raise Unclear("Say what to measure, as in “the percentage with a stroke” or “how many”.")


def _unclear() -> Declined:
    return Unclear(f"It is unclear which words belong to which group. Put what the groups share first, {_EXAMPLE}")


def _says_more(split: Split, plain: Definition) -> bool:
    """Where the text can also be read without groups. Counts of men and of women are a breakdown, and no more."""
    if not split.lacking and any(stratum.by in ("sex", "race", "ethnicity") for stratum in plain.strata):
        alike = split.explicit or set(split.names) == {"female", "male"}
        return alike and not isinstance(plain.measure, CountPatients | CountRecords)
    return split.explicit


def read_groups(split: Split, choices: Choices, read: Read) -> Definition:
    if split.lacking:  # those without an illness have no stays for it, and the groups are dated together
        choices.team = {**choices.team, "stays": "all", "taken_when": "ever"}
    arms = [_arm(questions, choices, read) for questions in split.questions]
    names = split.names
    if split.lacking:
        arms = list(with_and_without(arms[0], split.lacking, later=choices.treated_later))
        arms, names = (arms[::-1], names[::-1]) if split.lacking_first else (arms, names)
    arms = by_their_stays(arms)
    if len({(arm.measure, arm.strata) for arm in arms}) > 1 and len({arm.cohort for arm in arms}) == 1:
        raise Unlike("These are the same patients, with another outcome or period. Ask for each, or “by year”.")
    if len({(arm.cohort, arm.measure) for arm in arms}) < len(arms) or len(set(names)) < len(names):
        raise Unlike("Two of the groups are read as the same patients. Say what sets them apart.")
    sets = {(own.domain, own.name): own for arm in arms for own in arm.concept_sets}
    cohorts = list(dict.fromkeys(cohort for arm in arms for cohort in arm.cohorts))
    shared = {"concept_sets": [sets[key] for key in sorted(sets)], "cohorts": cohorts}
    if any(getattr(arm.measure, "start", None) == QUALIFIED for arm in arms):
        arms = list(map(_from_qualifying, arms))
    named = [
        checked(**dict(arm) | shared | {"cohort": replace(arm.cohort, name=name[:100])})
        for arm, name in zip(arms, names, strict=True)
    ]
    if len(named) > 10 or (whole := side_by_side(named)) is None:
        raise Unlike(
            "The groups cannot be measured in the same way, or are more than 10. Ask once for each, "
            f"or word them alike, {_EXAMPLE}"
        )
    return whole


def _from_qualifying(arm: Definition) -> Definition:
    measure = arm.measure
    if isinstance(measure, Rate | Risk | Survival) and measure.start == INDEX and not arm.cohort.repeats:
        return arm.replace(measure=replace(measure, start=QUALIFIED))
    return arm


def _arm(questions: Sequence[Words], choices: Choices, read: Read) -> Definition:
    """What an earlier group left unsaid is settled in the same way for this one."""
    given = {key: decision.value for key, decision in choices.made.items()} | dict(choices.given)
    found, refusal = dict[Definition, Choices](), _unclear()
    for question in questions:
        own = replace(choices, given=given, made=dict(choices.made))
        try:
            found[read(question, own)] = own
        except Declined as error:
            refusal = error if len(questions) == 1 else refusal
    if len(found) != 1:
        raise refusal
    ((definition, own),) = found.items()
    choices.made.update(own.made)
    return definition
