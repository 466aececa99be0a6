"""Decides which part of one query corresponds to which part of the other, with sqlglot's tree diff."""

from collections.abc import Callable, Sequence

from sqlglot import exp
from sqlglot.diff import Keep, Move, Update
from sqlglot.diff import diff as tree_diff

Pair = tuple[exp.Expr | None, exp.Expr | None]

_RELATED = 0.4  # the share of nodes that two versions of one part have in common
_MAX_WORK = 400_000  # the tree diff costs the product of the sizes


def pair_up(
    left: Sequence[exp.Expr],
    right: Sequence[exp.Expr],
    readable: Callable[[exp.Expr], exp.Expr],
    text: Callable[[exp.Expr], str],
    *,
    eager: bool = False,
) -> list[Pair]:
    """Partners in the left's order, then the right's additions. `eager` also pairs up unrelated leftovers."""
    if eager and len(left) == len(right) == 1:
        return [(left[0], right[0])]
    trees = [[readable(node) for node in side] for side in (left, right)]
    waiting: dict[str, list[int]] = {}
    for j, tree in enumerate(trees[1]):
        waiting.setdefault(text(tree), []).append(j)
    partner = {i: equal.pop(0) for i, tree in enumerate(trees[0]) if (equal := waiting.get(text(tree)))}

    def spare() -> tuple[list[int], list[int]]:
        taken = set(partner.values())
        return [i for i in range(len(left)) if i not in partner], [j for j in range(len(right)) if j not in taken]

    lefts, rights = spare()
    affordable = sum(_size(trees[0][i]) for i in lefts) * sum(_size(trees[1][j]) for j in rights) <= _MAX_WORK
    if affordable:
        scored = [(-_kinship(trees[0][i], trees[1][j]), abs(i - j), i, j) for i in lefts for j in rights]
        for score, _, i, j in sorted(scored):
            if -score >= _RELATED and i not in partner and j not in partner.values():
                partner[i] = j
    lefts, rights = spare()
    if (eager or not affordable) and len(lefts) == len(rights):
        partner.update(zip(lefts, rights, strict=True))
    pairs: list[Pair] = [(node, right[partner[i]] if i in partner else None) for i, node in enumerate(left)]
    return pairs + [(None, right[j]) for j in spare()[1]]


def _size(tree: exp.Expr) -> int:
    return sum(not isinstance(node, exp.Identifier) for node in tree.walk())


def _kinship(left: exp.Expr, right: exp.Expr) -> float:
    edits = tree_diff(left, right)
    kept = {id(edit.source): 0.5 for edit in edits if isinstance(edit, Update)}
    kept |= {id(edit.source): 1.0 for edit in edits if isinstance(edit, Keep | Move)}
    share = 2 * sum(kept.values()) / max(_size(left) + _size(right), 1)
    # Two conditions on the same columns are versions of each other; on other columns they rarely are.
    columns = [{column.name for column in tree.find_all(exp.Column)} for tree in (left, right)]
    if all(columns) and not isinstance(left, exp.Query):
        return (share + len(columns[0] & columns[1]) / len(columns[0] | columns[1])) / 2
    return share
