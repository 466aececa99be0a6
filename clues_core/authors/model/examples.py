"""Retrieval of examples by the shape of their question. Clinical terms are masked, so they do not decide."""

import re
import tomllib
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from importlib.resources import files
from itertools import groupby, pairwise

from sqlglot import exp

from clues_core.cohort.grammar.phrases import WORDS
from clues_core.errors import Refused
from clues_core.records import Approval, Example, Run, Term
from clues_core.sql.families import LONGEST_LIST, Family
from clues_core.sql.guard import Schema, guard, parse
from clues_core.sql.transpile import transpile

_STARTERS = "duckdb"  # their dialect
_LONGEST = 3_000  # characters
_MOST_OPENED = 20
_APPROVED_FIRST = 0.15  # a team's own query beats a starter that is only a little nearer


@cache
def starters() -> tuple[Example, ...]:
    listed = tomllib.loads(files(__package__).joinpath("starters.toml").read_text(encoding="utf-8"))
    return tuple(Example(**example) for example in listed["example"])


def masked(text: str) -> tuple[str, ...]:
    """A word that the planner's grammar lacks is taken for part of a clinical term."""
    words = re.findall(r"[^\W_]+", text.lower())
    marks = ["<number>" if word.isdecimal() else word if word in WORDS else "<term>" for word in words]
    return tuple(mark for mark, _ in groupby(marks))


def nearest(
    texts: Sequence[str],
    approvals: Sequence[Approval],
    open_run: Callable[[str], Run],
    schema: Schema,
    dialect: str,
    limit: int,
) -> tuple[Example, ...]:
    """One set for the whole run, so that its interpretations differ in nothing but their text."""

    def nearness(*wordings: str) -> float:
        return sum(max(_overlap(text, wording) for wording in wordings) for text in texts) / len(texts)

    ranked: list[tuple[float, Approval | Example]] = [
        (nearness(approval.question, approval.interpretation) + _APPROVED_FIRST, approval) for approval in approvals
    ]
    ranked += [(nearness(example.question), example) for example in starters()]
    chosen: dict[str, Example] = {}
    opened = 0
    for _, item in sorted(ranked, key=lambda pair: -pair[0]):
        if len(chosen) == limit:
            break
        try:
            if isinstance(item, Example):
                example: Example | None = _in_dialect(item, schema, dialect)
            elif (opened := opened + 1) <= _MOST_OPENED:
                example = _approved(item, open_run(item.run_id))
            else:
                continue
            if example:
                guard(example.sql, schema, dialect=dialect, target=dialect, resolve=lambda *_: [0])
                chosen.setdefault(example.question, example)
        except Refused:
            continue  # it was written for other tables
    return tuple(chosen.values())


def _in_dialect(starter: Example, schema: Schema, dialect: str) -> Example:
    if dialect == _STARTERS:
        return starter
    sql = transpile(parse(starter.sql, _STARTERS), schema, dialect=_STARTERS, target=dialect)
    return starter.replace(sql=sql.replace("CONCEPT_SET(", "concept_set("))


@lru_cache(maxsize=8192)
def _features(text: str) -> frozenset[object]:
    words = masked(text)
    return frozenset([*words, *pairwise(words)])


def _overlap(a: str, b: str) -> float:
    return len(_features(a) & _features(b)) / (len(_features(a) | _features(b)) or 1)


def _placeholder(column: exp.Expr, term: Term) -> exp.In:
    call = exp.func("concept_set", exp.Literal.string(term.domain), exp.Literal.string(term.concepts[0].name))
    return exp.In(this=column.copy(), expressions=[call])


def _bare(query: exp.Expr) -> str:
    """Without the schemas of its tables."""
    return query.transform(lambda node: exp.table_(node.name) if isinstance(node, exp.Table) else node).sql()


def _approved(approval: Approval, run: Run) -> Example | None:
    """With terms in place of ids, or the model would learn to write ids."""
    if run.replay:
        return None  # trying out the approval on a demo must not shape real work
    sample = run.samples[approval.sample]
    interpretation = run.reading_of(approval.sample)
    tree = parse(sample.attempts[-1].sql if sample.attempts else sample.sql, run.dialect)
    terms = {frozenset(map(str, term.concept_ids)): term for term in interpretation.terms if len(term.concepts) == 1}
    large = (term for term in terms.values() if len(term.concept_ids) > LONGEST_LIST and not term.concept_set)
    families = {Family((term.concepts[0].id,)).query().sql(): term for term in large}
    for member in list(tree.find_all(exp.In)):
        if (query := member.args.get("query")) and (term := families.get(_bare(query.this))):
            member.replace(_placeholder(member.this, term))
    for test in list(tree.find_all(exp.In, exp.EQ)):
        literals = [side.name for side in test.iter_expressions() if isinstance(side, exp.Literal)]
        columns = [side for side in test.iter_expressions() if isinstance(side, exp.Column)]
        if not literals or not columns:
            continue
        name = columns[0].name.lower()
        if name in ("person_id", "person_source_value"):
            return None  # it names a patient
        if name.endswith("concept_id") and (term := terms.get(frozenset(literals))):
            test.replace(_placeholder(columns[0], term))
        elif (run.traits.planned or sample.route) and re.match(
            r"(condition|drug|procedure|measurement|observation|ancestor)_.*id$", name
        ):
            return None  # ids of a route that no term stands for
    sql = tree.sql(run.dialect, comments=False)
    return Example(question=approval.interpretation, sql=sql, run_id=run.id) if len(sql) <= _LONGEST else None
