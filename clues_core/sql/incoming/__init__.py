"""Spells out what another dialect's SQL means, so that the tree reads as DuckDB's would."""

from sqlglot import exp

from clues_core.sql.incoming import casts, dates, numbers, texts
from clues_core.sql.rewriting import rewrite


def spell_out(tree: exp.Query, dialect: str) -> None:
    """The tree's kinds are noted. Raises Untranslatable where the meaning depends on the server or cannot be kept."""
    rewrite(tree, (*casts.RULES, *dates.RULES, *numbers.RULES, *texts.RULES), dialect)
    for join in tree.find_all(exp.Join):
        if (required := join.this.args.pop("cross_apply", None)) is not None:  # sqlglot would leave out the ON
            join.set("side", None if required else "LEFT")
            join.set("on", exp.true())
