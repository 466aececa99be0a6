"""Date arithmetic, which each engine spells in its own way."""

from sqlglot import exp

from clues_core.sql.kinds import DATED, SPARK, TSQL, kind_of
from clues_core.sql.rewriting import Untranslatable, call, form

_CALENDAR = ("DAY", "MONTH", "YEAR")
_SECONDS = {"SECOND": 1, "MINUTE": 60, "HOUR": 3_600}
_LONGER = {"WEEK": ("DAY", 7), "QUARTER": ("MONTH", 3)}
_SQLITE_PARTS = {"YEAR": "%Y", "MONTH": "%m", "DAY": "%d", "HOUR": "%H", "MINUTE": "%M", "DOY": "%j"}


def _unit(node: exp.Expr) -> str:
    return node.text("unit").upper().removesuffix("S") or "DAY"


def _as_functions(node: exp.Expr, target: str) -> exp.Expr | None:
    """Operators on dates become DateAdd and DateDiff. sqlglot writes INTERVAL (n) DAY as the text 'n DAY', or worse."""
    if isinstance(node, exp.DateAdd) and (span := _span(node.expression)):
        return exp.DateAdd(this=node.this, expression=span[0], unit=exp.var(span[1]))
    if not isinstance(node, exp.Add | exp.Sub):
        return None
    day, other = node.this, node.expression
    if target in ("postgres", *SPARK):
        if isinstance(other, exp.Interval) and other.unit and not isinstance(other.this, exp.Literal):
            one = exp.Interval(this=exp.Literal.string("1"), unit=other.unit)
            node.set("expression", exp.paren(exp.paren(other.this.unnest()) * one))
        span = None
    else:
        span = _span(other) or ((other, "DAY") if (kind_of(day), kind_of(other)) == ("date", "whole") else None)
    if span:
        amount = span[0] if isinstance(node, exp.Add) else form("-$n", n=span[0])
        return exp.DateAdd(this=day, expression=amount, unit=exp.var(span[1]))
    if isinstance(node, exp.Sub) and kind_of(day) in DATED and kind_of(other) in DATED and target != "postgres":
        if kind_of(day) == kind_of(other) == "date":
            return exp.DateDiff(this=day, expression=other, unit=exp.var("DAY"))
        if target not in SPARK:
            raise Untranslatable("one time less another is an interval, which differs there. Use DATE_DIFF")
    return None


def _span(node: exp.Expr) -> tuple[exp.Expr, str] | None:
    node = node.unnest()
    if isinstance(node, exp.Mul) and (inner := _span(node.expression)):
        return (node.this if inner[0].name == "1" else form("$a * $b", a=node.this, b=inner[0])), inner[1]
    if not (isinstance(node, exp.Interval) and node.unit):
        return None
    amount = exp.Literal.number(node.this.name) if node.this.is_string else node.this.unnest()
    unit, times = _LONGER.get(_unit(node), (_unit(node), 1))
    return (amount if times == 1 else form("$n * $times", n=amount, times=times)), unit


def _sum(node: exp.Expr, target: str) -> exp.Expr | None:
    if not isinstance(node, exp.DateAdd):
        return None
    day, amount, unit = node.this, node.expression, _unit(node)
    if target in ("postgres", *SPARK):
        one = exp.Interval(this=exp.Literal.string("1"), unit=exp.var(unit))
        return form("$day + $n * $one", day=day, n=amount, one=one)
    if target == "bigquery" and kind_of(day) == "time":
        return exp.DatetimeAdd(this=exp.cast(day, "DATETIME"), expression=amount, unit=exp.var(unit))
    if target not in ("sqlite", "oracle"):
        return None
    if unit not in _CALENDAR or (target == "sqlite" and unit != "DAY" and kind_of(day) == "time"):
        raise Untranslatable(f"adding {unit.lower()}s to a time is not translated. Add days to a date")
    if unit == "DAY":
        if target == "oracle":
            return form("$day + $n", day=day, n=amount)
        return call("DATETIME" if kind_of(day) == "time" else "DATE", day, form("$n || ' days'", n=amount))
    # A month after 31 January is the last of February, and a month after 28 February is 28 March.
    months = amount if unit == "MONTH" else form("$n * 12", n=amount)
    if target == "oracle":
        moved = call("ADD_MONTHS", day, months)
        first, old_first = call("TRUNC", moved, "MM"), call("TRUNC", day, "MM")
        return call("LEAST", moved, form("$first + ($day - $old)", first=first, day=day, old=old_first))
    last = call("DATE", day, "start of month", form("($n + 1) || ' months'", n=months), "-1 day")
    return call("MIN", call("DATE", day, form("$n || ' months'", n=months)), last)


def _difference(node: exp.Expr, target: str) -> exp.Expr | None:
    """DATE_DIFF counts the boundaries crossed: from 31 December to 1 January is one year."""
    if not isinstance(node, exp.DateDiff):
        return None
    unit, end, start = _unit(node), exp.cast(node.this, "DATE"), exp.cast(node.expression, "DATE")
    if unit == "WEEK":  # which DuckDB alone counts as whole weeks
        days = exp.DateDiff(this=node.this, expression=node.expression, unit=exp.var("DAY"))
        return form("CAST($weeks AS INT)", weeks=_toward_zero(_difference(days, target) or days))
    if target in (*TSQL, "snowflake", "redshift"):
        return None
    if unit in _SECONDS:
        return _clock_difference(node, _SECONDS[unit], target)
    if target == "bigquery":
        end, start = (x if kind_of(x) == "date" else exp.cast(x, "DATE") for x in (node.this, node.expression))
        return exp.DateDiff(this=end, expression=start, unit=exp.var(unit))
    if unit == "DAY":
        if target in ("postgres", "oracle"):
            return exp.paren(end - start)
        return exp.DateDiff(this=end, expression=start, unit=None if target in SPARK else exp.var("DAY"))

    def apart(part: str) -> exp.Expr:
        ends = (exp.Extract(this=exp.var(part), expression=day.copy()) for day in (end, start))
        return exp.cast(next(ends) - next(ends), "INT")

    if unit not in ("YEAR", "QUARTER", "MONTH"):
        raise Untranslatable(f"a difference in {unit.lower()}s is not translated. Use days, months or years")
    return apart("YEAR") if unit == "YEAR" else exp.paren(apart("YEAR") * (12 if unit == "MONTH" else 4) + apart(unit))


def _toward_zero(days: exp.Expr) -> exp.Expr:
    return form("SIGN($days) * FLOOR(ABS($days) / 7.0)", days=days)


def _clock_difference(node: exp.DateDiff, seconds: int, target: str) -> exp.Expr:
    a: exp.Expr
    b: exp.Expr
    end, start = (exp.cast(x, "TIMESTAMP") for x in (node.this, node.expression))
    if target == "bigquery":
        return exp.DatetimeDiff(this=end, expression=start, unit=node.args["unit"])
    if target == "postgres":
        a, b = (exp.Extract(this=exp.var("EPOCH"), expression=x) for x in (start, end))
    elif target in SPARK:
        a, b = (
            exp.TimestampDiff(this=x, expression=form("TIMESTAMP '1970-01-01'"), unit="SECOND") for x in (start, end)
        )
    else:
        raise Untranslatable("a difference in hours, minutes or seconds is not translated. Use days")
    return form("CAST(FLOOR($b / $n) - FLOOR($a / $n) AS BIGINT)", a=a, b=b, n=seconds)


def _part(node: exp.Expr, target: str) -> exp.Expr | None:
    if isinstance(node, exp.Year | exp.Month | exp.Day | exp.Quarter):
        part, day = node.key.upper(), node.this
    elif isinstance(node, exp.Extract):
        part, day = node.name.upper(), node.expression
    else:
        return None
    if target == "postgres" and not isinstance(node, exp.Extract):
        return exp.cast(exp.Extract(this=exp.var(part), expression=day), "INT")  # a NUMERIC is slow to work with
    if target in ("sqlite", "oracle") and part == "QUARTER":
        month = exp.Extract(this=exp.var("MONTH"), expression=day)
        return form("CAST(FLOOR(($month + 2) / 3.0) AS INT)", month=_part(month, target) or month)
    if target == "sqlite" and part in _SQLITE_PARTS:
        return exp.cast(call("STRFTIME", _SQLITE_PARTS[part], day), "INT")
    if target in (*TSQL, "sqlite", "oracle", "bigquery") and part not in (*_CALENDAR, "QUARTER", "HOUR", "MINUTE"):
        raise Untranslatable(f"the part {part.lower()} of a date is counted otherwise there. Use years, months or days")
    return exp.Extract(this=exp.var(part), expression=day) if target == "oracle" else None


def _made(node: exp.Expr, target: str) -> exp.Expr | None:
    """Dates from text, from parts and from times, and back to text."""
    if isinstance(node, exp.DateFromParts):
        year, month, day = (node.args[part] for part in ("year", "month", "day"))
        if target == "sqlite":
            return call("DATE", call("PRINTF", "%04d-%02d-%02d", year, month, day))
        if target in ("oracle", "redshift"):
            return call("TO_DATE", form("$y || '-' || $m || '-' || $d", y=year, m=month, d=day), "YYYY-MM-DD")
        if target == "postgres":
            return exp.DateFromParts(**{key: exp.cast(value, "INT") for key, value in node.args.items() if value})
    if isinstance(node, exp.DateTrunc | exp.TimestampTrunc) and _unit(node) in ("MONTH", "YEAR"):
        if target == "sqlite":
            return call("DATE", node.this, f"start of {_unit(node).lower()}")
        if target == "oracle":
            return call("TRUNC", node.this, "MM" if _unit(node) == "MONTH" else "YYYY")
        if target == "bigquery":
            return call("DATE_TRUNC", exp.cast(node.this, "DATE"), exp.var(_unit(node)))
        if target in TSQL:  # DATETRUNC came only with SQL Server 2022
            month = call("MONTH", node.this) if _unit(node) == "MONTH" else exp.Literal.number(1)
            return call("DATEFROMPARTS", call("YEAR", node.this), month, exp.Literal.number(1))
    if target == "oracle" and node.is_string and isinstance(node.parent, exp.Predicate):
        dated = any(kind_of(other) in DATED for other in node.parent.iter_expressions())
        return _oracle_date(node) if dated and not isinstance(node.parent, exp.Like) else None
    if not isinstance(node, exp.Cast):
        return None
    if target == "sqlite" and kind_of(node) == "time":
        return call("DATETIME", node.this)
    if target == "oracle" and kind_of(node) in DATED:
        if kind_of(node.this) == "text":
            return _oracle_date(node.this)
        return call("TRUNC", node.this) if kind_of(node) == "date" else None  # its DATE keeps the time of day
    if target == "oracle" and kind_of(node) == "text":
        shape = {"date": ["YYYY-MM-DD"], "time": ["YYYY-MM-DD HH24:MI:SS"]}.get(kind_of(node.this) or "", [])
        return call("TO_CHAR", node.this, *shape)
    if target in TSQL and kind_of(node) == "text" and kind_of(node.this) in DATED:
        width = exp.var("VARCHAR(10)" if kind_of(node.this) == "date" else "VARCHAR(19)")
        return call("CONVERT", width, node.this, exp.Literal.number(120))
    return None


def _oracle_date(text: exp.Expr) -> exp.Expr:
    return call("TO_DATE", text, "YYYY-MM-DD HH24:MI:SS" if text.is_string and len(text.name) > 10 else "YYYY-MM-DD")


RULES = (_as_functions, _difference, _sum, _part, _made)
