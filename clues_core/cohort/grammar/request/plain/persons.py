"""Ages and sexes that are said twice, or that limit nothing."""

from clues_core.cohort.grammar.request.parts.items import Fact, unfit
from clues_core.cohort.grammar.request.parts.whole import Breakdown, Request
from clues_core.cohort.grammar.request.plain.roles import is_finite

_VAGUE = ("young", "elderly", "old", "older", "seniors", "senior")


def stages(r: Request) -> None:
    """A stated age replaces a vague word beside it: "elderly (75+)"."""
    facts = [item for item in r.items if isinstance(item, Fact) and not item.negated and item.line.role != "exclude"]
    ages = [fact for fact in facts if fact.amount and fact.about == "age"]
    if (cue := r.cue("age")) and cue.part.value == "age" and not r.cue("stat") and (ages or r.cue("count percent")):
        if len(ages) != 1 or ages[0].anchor or not cue.anchor:
            unfit(cue.part.tokens)
        ages[0].anchor = cue.anchor  # "over 75 (age at prescription)"
        r.cues.remove(cue)
    for stage in (fact for fact in facts if fact.about == "stage" and ages):
        word, amount = stage.options[0][0].text, ages[0].amount
        assert amount
        bounded = amount.high is not None
        keeps = (word.startswith("adult") and amount.comparison in ("under", "upto")) or (
            word in ("child", "children", "kids", "minors", "pediatric", "paediatric")
            and amount.comparison in ("over", "from")
        )
        if (
            stage.line is ages[0].line
            and (bounded or not keeps)
            and "versus" not in (stage.link, ages[0].link)
            and ages[0].link != "or"
            and not (r.cue("percent") and is_finite(ages[0]))
        ):
            ages[0].of_people = True
            r.drop(stage)
        elif keeps:
            stage.anchor = None
    if any(token.text == "age" for m in r.mentions for token in m.last):
        for vague in (f for f in facts if f in r.items and f.about == "stage" and f.options[0][0].text in _VAGUE):
            r.drop(vague)
    for again in ages[1:]:  # "I mean under 40 when it happened"
        if again.amount == ages[0].amount and not ages[0].anchor:
            ages[0].anchor = again.anchor
            r.items.remove(again)
    listed = [
        age for age in ages[1:] if age in r.items and age.link in ("comma", "and") and age.amount and age.amount.high
    ]
    if listed and ages[0].amount and ages[0].amount.high:
        unfit(
            [token for age in ages for token in age.tokens], "Join the ages with “or”, or compare them with “versus”."
        )


def both_sexes(r: Request) -> None:
    """ "Men and women" limits nothing. In a question, it asks for each."""
    for fact in [item for item in r.items if isinstance(item, Fact) and item.links and "versus" not in item.links]:
        if "and" in fact.links and not fact.line.name and fact.line.role != "exclude":
            r.groups.append(Breakdown("sex", fact.place))
        if fact.about == "sex" and not fact.negated and fact.line.role != "exclude":
            r.drop(fact)
