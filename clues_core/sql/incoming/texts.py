"""Text: how it is joined, compared and matched."""

import re

from sqlglot import exp

from clues_core.sql.kinds import SPARK, TSQL, kind_of
from clues_core.sql.rewriting import Untranslatable, form

_CASELESS = (*TSQL, "mysql")  # under the default collations
_SPECIAL = re.compile(r"([][\\.^$*+?(){}|])")
_ZERO_IS_FIRST = (*SPARK, "oracle", "snowflake", "bigquery")
_COUNT_FORWARD = (*TSQL, "postgres", "redshift")
_BACKSLASH_ESCAPES = (*SPARK, "postgres", "redshift", "bigquery", "mysql")


def _joined(node: exp.Expr, dialect: str) -> exp.Expr | None:
    if isinstance(node, exp.Add) and dialect in (*TSQL, "redshift"):
        kinds = {kind_of(node.this), kind_of(node.expression)}
        if kinds == {"text"} or (kinds == {"text", None} and node.find(exp.Null)):
            return exp.DPipe(this=node.this, expression=node.expression)
        if "text" in kinds:
            raise Untranslatable("+ stands between text and what may be a number. CAST one side, or use CONCAT")
    if dialect == "oracle":  # where the empty text is NULL
        if isinstance(node, exp.DPipe | exp.Concat):
            joined = exp.Concat(expressions=list(node.iter_expressions()), safe=True, coalesce=True)
            return form("NULLIF($x, '')", x=joined)
        if node.is_string and not node.name and node.arg_key != "replacement":
            return exp.null()
    return None


def _unlike_postgres(node: exp.Expr, dialect: str) -> exp.Expr | None:
    """sqlglot reads these functions of Redshift's as PostgreSQL's."""
    if dialect == "redshift" and isinstance(node, exp.Concat):
        node.set("coalesce", False)
    if dialect == "redshift" and isinstance(node, exp.RegexpReplace):
        node.set("single_replace", False)
    return None


def _measured(node: exp.Expr, dialect: str) -> exp.Expr | None:
    if isinstance(node, exp.Length) and dialect in TSQL and "start" in node.meta:
        node.set("this", form("RTRIM($x)", x=node.this))
    elif isinstance(node, exp.Substring) and dialect in _ZERO_IS_FIRST and node.text("start") == "0":
        return exp.Substring(this=node.this, start=exp.Literal.number(1), length=node.args.get("length"))
    elif isinstance(node, exp.Substring) and dialect in _COUNT_FORWARD and isinstance(node.args.get("start"), exp.Neg):
        raise Untranslatable("SUBSTRING from a negative position counts from the end in other databases. Use LEFT")
    return None


def _compared(node: exp.Expr, dialect: str) -> exp.Expr | None:
    if dialect not in _CASELESS:
        return None
    if isinstance(node, exp.EQ | exp.NEQ | exp.GT | exp.GTE | exp.LT | exp.LTE):
        sides = [node.this, node.expression]
    elif isinstance(node, exp.Between):
        sides = list(node.iter_expressions())
    elif isinstance(node, exp.StrPosition):
        sides = [node.this, node.args["substr"]]
    elif isinstance(node, exp.In):
        sides = [node.this, *node.expressions]
    elif isinstance(node, exp.Case) and node.this:
        sides = [node.this, *(branch.this for branch in node.args["ifs"])]
    else:
        return None
    for side in sides if dialect in TSQL and not isinstance(node, exp.StrPosition) else ():
        if side.is_string:
            side.set("this", side.name.rstrip(" "))
    if any(map(_has_letters, sides)) and all(kind_of(side) in ("text", None) for side in sides):
        for side in sides:
            side.replace(exp.Literal.string(side.name.lower()) if side.is_string else exp.Lower(this=side.copy()))
    return None


def _has_letters(node: exp.Expr) -> bool:
    return node.is_string and node.name.lower() != node.name.upper()


def _replaced(node: exp.Expr, dialect: str) -> exp.Expr | None:
    if not (isinstance(node, exp.Replace) and dialect in TSQL and _has_letters(node.expression)):
        return None
    new = node.args["replacement"]
    if not new.is_string or re.search(r"[\\$]", new.name):
        raise Untranslatable("REPLACE ignores case there, which is kept only if the new text is plain. Write it so")
    old = exp.Literal.string("(?i)" + _SPECIAL.sub(r"\\\1", node.expression.name))
    return exp.RegexpReplace(this=node.this, expression=old, replacement=new)


def _matched(node: exp.Expr, dialect: str) -> exp.Expr | None:
    like = node.this if isinstance(node, exp.Escape) else node
    if not isinstance(like, exp.Like | exp.ILike) or isinstance(node.parent, exp.Escape):
        return None
    pattern, escape = like.expression, node.expression.name if like is not node else ""
    if dialect in TSQL and kind_of(like.this) in ("whole", "real", "date"):
        like.set("this", exp.cast(like.this, "TEXT"))
    if dialect in TSQL and any("[" in part.name for part in pattern.find_all(exp.Literal)):
        if not pattern.is_string:
            raise Untranslatable("LIKE has a [class] in a pattern that is computed. Write the pattern as one text")
        test = form("REGEXP_MATCHES(LOWER($x), $p)", x=like.this, p=exp.Literal.string(_regex(pattern.name, escape)))
        return exp.Not(this=test) if like.args.get("negate") else test
    if dialect in (*_CASELESS, "sqlite"):
        like = exp.ILike(**like.args)
    if not escape and dialect in _BACKSLASH_ESCAPES and pattern.is_string and "\\" in pattern.name:
        escape = "\\"
    return exp.Escape(this=like, expression=exp.Literal.string(escape)) if escape else like


def _regex(pattern: str, escape: str) -> str:
    pieces = []
    escaped = f"{re.escape(escape.lower())}.|" if escape else ""
    for piece in re.findall(rf"{escaped}\[[^\]]+\]|.", pattern.lower(), re.DOTALL):
        if len(piece) > 2:
            pieces.append("[" + re.sub(r"([\\\[&])", r"\\\1", piece[1:]))
        elif piece == "[":
            raise Untranslatable("LIKE has a [ that is not closed. Write [[] for the bracket itself")
        else:
            pieces.append({"%": r"(.|\n)*", "_": "."}.get(piece) or _SPECIAL.sub(r"\\\1", piece[-1]))
    return "^" + "".join(pieces) + "$"


RULES = (_joined, _unlike_postgres, _measured, _compared, _replaced, _matched)
