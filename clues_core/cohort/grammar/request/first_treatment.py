"""A request for which of some drugs comes first after a diagnosis, in whatever order it says so."""

from collections.abc import Sequence

from clues_core.cohort.grammar.phrases import lemma
from clues_core.cohort.grammar.request.idioms import has, terms_of
from clues_core.cohort.grammar.request.parts.items import Words, say
from clues_core.cohort.grammar.tokens import Token

_KIND = "systemic|oral"  # harmless only before a list
_ASKS = (
    f"first [line] [{_KIND}] (§drug|<medicine>)"
    "|(~prescribe|~start|~receive|~get|~give|~use|~choose|~dispense|~come) first"
)
_NEXT = "second line|(~start|~prescribe|~give|~use|~come) next|next (§drug|<medicine>)"
_A_TABLE = "which|what|tabulate|break down|breakdown|distribution|<percentage>|(counts|numbers) for each"
_A_TABLE += "|: how many"
_NAMES_A_GROUP = "(after|following|on|with) [a|an|the|their] [first] §drug|§drug (patients|people)|first §drug (is|was)"
_WORDS = """
    which what be do more most often common commonly frequently usually typically prescribe start receive get give use
    choose dispense come when someone how many go first line drug treatment therapy medication agent patient people
    they their after following diagnosis diagnose new newly with for out of among between from the a an on as and or
    to distribution break down by ingredient initial i want who breakdown percentage proportion share fraction those
    treat rather than ahead instead show tend one these class in tabulate number count each please , . ? : ( )
"""


def plain_first_treatment(tokens: Sequence[Token]) -> Words | None:
    if not (has(_ASKS, tokens) and has(_A_TABLE, tokens)) or has(_NEXT, tokens):
        return _second_line(tokens)
    terms = list({token.topics: token for token in tokens if token.topics}.values())
    drugs = [token for token in terms if token.topics[0].domain == "drug"]
    illness = [token for token in terms if token.topics[0].domain == "condition"]
    allowed = {*_WORDS.split(), *_KIND.replace("|", " ").split() * (len(drugs) > 1)}
    if any(not token.topics and allowed.isdisjoint((token.text, lemma(token.text))) for token in tokens):
        return None
    if len(illness) != 1 or len(terms) != len(drugs) + 1 or not drugs:
        return None
    if has(_NAMES_A_GROUP, tokens) and not has(": how many ~start with", tokens):
        return None
    members = [token for token in drugs if not any(token.topics[0].name in other.broader for other in drugs)]
    listed = [word for at, token in enumerate(members) for word in say("or" * bool(at), [token])]
    if not has("<percentage> [of <patients>] (~get|~receive|~start)|what <percentage>", tokens):
        return say("which (", listed, ") is prescribed first after their first diagnosis of", illness)
    own = [
        token for at, token in enumerate(tokens) if token in members and has("as (their|the)", tokens[at + 1 : at + 3])
    ]
    if len(own) != 1 or len(members) < 2:
        return None
    later = say("prescription of (", listed, ") on or after their first diagnosis of", illness)
    return say(
        "among patients with a", later, ", what percentage had", own, "on the same day as their first (", later, ")"
    )


def _second_line(tokens: Sequence[Token]) -> Words | None:
    """The first other drug of a class, from the start of one of them on."""
    drugs, illness = terms_of("§drug", tokens), terms_of("§condition", tokens)
    allowed = {*_WORDS.split(), "second", "next"}
    if not (has(_NEXT, tokens) and has("which|what|<commonest>|top", tokens)) or len(drugs) != 2 or illness[1:]:
        return None
    if any(not token.topics and allowed.isdisjoint((token.text, lemma(token.text))) for token in tokens):
        return None
    first = [token for at, token in enumerate(tokens) if token in drugs and has("<after>", tokens[at - 1 : at])]
    wider = [token for token in drugs if first and token.topics[0].name in first[0].broader]
    if not wider or len({token.topics for token in tokens if token.topics}) != len(drugs) + len(illness):
        return None
    whom = illness and say("among patients with", illness, ",")
    return say(whom, "what top 10 first", wider, "other than", first[:1], "after their first", first[:1])
