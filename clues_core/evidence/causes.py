"""Which difference between two queries moves the answer: each condition is taken out of both, and they run again."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache

from sqlglot import exp

from clues_core.errors import QueryFailed, Refused
from clues_core.evidence.shared_scans import table_of
from clues_core.records import Sample, Table
from clues_core.records.sql_evidence import Effect
from clues_core.similarity.results import SAME, result_similarity
from clues_core.sql.meaning.contrast import Contrast
from clues_core.sql.meaning.rewording import meaning_of
from clues_core.sql.parsing import parse
from clues_core.warehouse import Warehouse

_MOST_TRIED = 8


def effects(left: Sample, right: Sample, warehouse: Warehouse, names: Mapping[int, str]) -> dict[str, Effect]:
    """By the sentences of the diff's `meaning`. It gives no figure, so nothing needs masking.

    A difference that is no condition, such as another table or another count, cannot be taken out and has no entry.
    """
    if not (left.result and right.result) or left.result.truncated or right.result.truncated:
        return {}
    trees, results = [parse(s.sql, warehouse.dialect) for s in (left, right)], (left.result, right.result)
    run = cache(lambda text: table_of(text, warehouse, warehouse.dialect))
    found: dict[str, Effect] = {}
    contrasts = meaning_of(trees, warehouse.tables, names, warehouse.dialect, "")
    for contrast in [c for c in contrasts if c.nodes and all(map(_is_condition, c.nodes))][:_MOST_TRIED]:
        try:
            now = [
                _without(contrast, tree, run, warehouse.dialect) or old
                for tree, old in zip(trees, results, strict=True)
            ]
        except (Refused, QueryFailed):
            continue
        if all(map(_same, now, results)):
            found[contrast.text] = "none"
        elif not _same(*results):
            found[contrast.text] = "whole" if _same(now[0], now[1]) else "some"
    return found


def _same(a: Table, b: Table) -> bool:
    return result_similarity(a, b) == SAME


def _is_condition(node: exp.Expr | None) -> bool:
    """One that rows must meet, whatever else they do."""
    while node is not None and isinstance(node.parent, exp.And | exp.Paren):
        node = node.parent
    return node is not None and (isinstance(node.parent, exp.Where | exp.Having) or node.arg_key == "on")


def _without(contrast: Contrast, tree: exp.Query, run: Callable[[str], Table], dialect: str) -> Table | None:
    """None where the query has no part in it."""
    own, copy = set(map(id, contrast.nodes)), tree.copy()
    places: Sequence[exp.Expr] = [twin for node, twin in zip(tree.walk(), copy.walk(), strict=True) if id(node) in own]
    for place in places:
        place.replace(exp.convert(1).eq(1))
    return run(copy.sql(dialect)) if places else None
