"""The form of any definition keeps what is not edited, and an edit gives a sound definition or a reason."""

import random
from contextlib import suppress
from dataclasses import replace
from datetime import date

import pytest

from clues_core.cohort.describe import describe
from clues_core.cohort.form import Offer, as_json, filled, form_of
from clues_core.errors import Refused
from clues_core.records import definition as p
from tests.cohort.generated import DESIGNED, concept_set, defined, definitions
from tests.tiny import CONCEPTS

VALUELESS = ("search", "menu", "action", "remove")
CONDITION, OTHER, *_ = (name for name, (_, domain) in CONCEPTS.items() if domain == "condition")
DRUG, RIVAL, *_ = (name for name, (_, domain) in CONCEPTS.items() if domain == "drug")


def offer(name):
    own = concept_set(name)
    return Offer(name, "", p.Topic(own.domain, name), own)


def controls(definition):
    return [control for part in form_of(definition) for control in part.controls()]


def generated():
    found = [*definitions(44, "form"), *definitions(22, "form", DESIGNED, designed=True)]
    for one in found[::3]:
        with suppress(Refused):
            found.append(filled(one, "copy-group", None))
    return found


def built(*steps, start=None):
    definition = start or p.Definition()
    for key, value in steps:
        definition = filled(definition, key, value)
    return definition


def test_saving_any_control_untouched_changes_nothing():
    found = generated()
    assert any(one.groups for one in found)
    for definition in found:
        own = controls(definition)
        assert len({control.key for control in own}) == len(own)
        own = [control for control in own if control.kind not in VALUELESS]
        for control in own:
            value = as_json(control.value) if control.kind == "json" else control.value
            assert control.change(value) == definition, control.key
            assert control.kind != "choice" or value in control.options
        assert filled(definition, control.key, value) == definition


def test_an_edit_is_sound_or_refused_and_keeps_the_other_rules():
    rng, kept = random.Random(1), 0
    for definition in generated():
        for control in rng.sample(own := controls(definition), min(4, len(own))):
            option = rng.choice([*control.options] or [None])
            value = {
                "search": (option, offer(rng.choice([CONDITION, DRUG]))),
                "several": [option],
                "number": rng.choice([None, -3, 0, 40]),
                "decimal": rng.choice([None, 7.5]),
                "date": rng.choice([None, date(2010, 1, 1)]),
                "text": "other",
                "flag": not control.value,
                "json": "{}",
            }.get(control.kind, option)
            with suppress(Refused):
                new = filled(definition, control.key, value)
                assert new == p.Definition.model_validate_json(new.model_dump_json())
                assert describe(new) and form_of(new)
                if control.key.startswith("cohort-"):
                    lost = [rule for rule in definition.cohort.rules if rule not in new.cohort.rules]
                    assert len(lost) <= control.key.startswith("cohort-rules-")
                    assert (new.measure, new.strata) == (definition.measure, definition.strata)
                    kept += 1
    assert kept > 30


NEW_USERS = [
    ("cohort-enter", ("new", offer(DRUG))),
    ("cohort-rule", ("exclude", offer(CONDITION))),
    ("cohort-rule", ("exclude", offer(OTHER))),
]


def test_a_new_user_cohort_with_two_exclusions_takes_three_steps():
    before = (p.Window(p.INDEX, p.Range(None, -1)),)
    rules = [p.Rule(p.Not(p.Has(p.Events((offer(name).topic,), windows=before)))) for name in (CONDITION, OTHER)]
    entry = p.Entry((p.Events((offer(DRUG).topic,), washout=365),))
    assert built(*NEW_USERS).cohort == p.Cohort(entry, tuple(rules))
    assert [own.name for own in built(*NEW_USERS, ("cohort-rules-0-remove", None)).concept_sets] == [DRUG, OTHER]


def test_groups_share_their_rules_and_each_leaves_on_its_own_drug():
    found = built(
        *NEW_USERS,
        ("outcome", ("rate", offer(CONDITION))),
        ("compare", ("add", offer(RIVAL))),
        ("all-groups-0-end", "exposure-end"),
        ("all-groups-0-rules-1-criterion-item-events-when", "year-before"),
    )
    assert [(group.name, group.exit.end.events.topics[0].name) for group in found.groups] == [
        (DRUG, DRUG),
        (RIVAL, RIVAL),
    ]
    assert {next(p.find(group.rules[1], p.Window)).days for group in found.groups} == {p.Range(-365, -1)}
    assert filled(found, "groups-0-remove", None).cohort == replace(found.groups[1], name="")


def test_a_rate_starts_at_the_entry_whichever_was_chosen_first():
    steps = [NEW_USERS[0], ("outcome", ("rate", offer(CONDITION)))]
    assert built(*steps).measure.start == built(*steps[::-1]).measure.start == p.INDEX


def test_a_changed_rule_loses_its_name():
    named = built(*NEW_USERS, ("cohort-person", "age"), ("cohort-rules-2-name", "Adults"))
    assert named.cohort.rules[2].name == "Adults"
    older = filled(named, "cohort-rules-2-criterion-ranges-0-low", 40)
    assert older.cohort.rules[2] == p.Rule(p.Age((p.Range(40),), p.INDEX))


def test_a_name_in_use_does_not_come_to_mean_other_concepts():
    edited = concept_set(OTHER).replace(name=CONDITION)
    start = defined(cohort=p.Cohort(p.Entry((p.Events((offer(CONDITION).topic,)),)))).replace(concept_sets=[edited])
    found = built(("cohort-rule", ("exclude", offer(CONDITION))), start=start)
    assert found.concept_sets == (edited, concept_set(CONDITION).replace(name=f"{CONDITION} (2)"))


@pytest.mark.parametrize(
    ("key", "value", "reason"),
    [
        ("cohort-rules-0-criterion-item-events-day-low", 5, "runs backwards, from 5 to -1"),
        ("cohort-no-entry", None, "need an entry"),
        ("cohort-rules-0-json", '{"criterion": {"kind": "age"}}', "lacks the field criterion.ranges"),
        ("cohort-rules-0-json", "{", "not valid JSON"),
        ("cohort-rules-7-remove", None, "is gone"),
    ],
)
def test_an_unsound_edit_is_refused_with_its_reason(key, value, reason):
    with pytest.raises(Refused, match=reason):
        built(*NEW_USERS, (key, value))
