"""OHDSI's SqlRender markup: `{DEFAULT @name = value}`, `@name` and `{condition} ? {then} : {otherwise}`."""

import re

from clues_core.errors import SqlRefused

_DEFAULT = re.compile(r"\{\s*DEFAULT\s+@(\w+)\s*=([^{}]*)\}", re.IGNORECASE)
_CONDITION = re.compile(r"\{([^{}]*)\}\s*\?\s*(?=\{)")
_OTHERWISE = re.compile(r"\s*:\s*(?=\{)")
_COMMENT = re.compile(r"('[^']*')|--[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_PARAMETER = re.compile(r"@(\w+)(?![\w.])")
_MEMBERSHIP = re.compile(r"([^()&|!]+?)\s+IN\s*\(([^()]*)\)", re.IGNORECASE)
_MOST_CONDITIONS = 1_000


def rendered(sql: str, longest: int) -> str:
    """Each parameter takes its default. One that stands for a schema is left for the guard."""
    if not (_DEFAULT.search(sql) or _CONDITION.search(sql)):
        return sql
    sql = _COMMENT.sub(lambda match: match[1] or " ", sql)
    values = {name: _bare(value) for name, value in _DEFAULT.findall(sql)}
    sql = _DEFAULT.sub("", sql)
    for _ in range(3):  # a default may name another parameter
        if len(sql) + sum(len(values.get(name, "")) for name in _PARAMETER.findall(sql)) > longest:
            raise SqlRefused(f"With its parameters the SQL has over {longest:,} characters. Shorten it.")
        sql = _PARAMETER.sub(lambda match: values.get(match[1], match[0]), sql)
    for _ in range(_MOST_CONDITIONS):
        if (match := _CONDITION.search(sql)) is None:
            return sql
        then, end = _block(sql, match.end())
        otherwise, end = _block(sql, more.end()) if (more := _OTHERWISE.match(sql, end)) else ("", end)
        sql = sql[: match.start()] + (then if _holds(match[1]) else otherwise) + sql[end:]
    raise SqlRefused(f"The SQL has over {_MOST_CONDITIONS:,} SqlRender conditions. Render it first.")


def no_value(name: str) -> SqlRefused:
    name = re.sub(r"\W", "", name)[:60]
    return SqlRefused(
        f"The SQL has the parameter @{name}, with no value. Write its value, or start with {{DEFAULT @{name} = …}}."
    )


def _bare(value: str) -> str:
    value = value.strip()
    return value[1:-1] if re.fullmatch(r"'[^']*'|\"[^\"]*\"", value) else value


def _block(sql: str, start: int) -> tuple[str, int]:
    depth = 0
    for brace in re.compile(r"[{}]").finditer(sql, start):
        depth += 1 if brace[0] == "{" else -1
        if not depth:
            return sql[start + 1 : brace.start()], brace.end()
    raise SqlRefused("A SqlRender condition has a { that is not closed. Close it.")


def _holds(condition: str) -> bool:
    if unset := re.search(r"@(\w+)", condition):
        raise no_value(unset[1])
    if len(condition) > 2_000:
        raise SqlRefused("A SqlRender condition has over 2,000 characters. Render the SQL first.")
    text = _MEMBERSHIP.sub(lambda match: str(_bare(match[1]) in map(_bare, match[2].split(","))), condition)
    while (inner := re.sub(r"\(([^()]*)\)", lambda match: str(_holds(match[1])), text)) != text:
        text = inner
    if "&" in text and "|" in text:
        raise SqlRefused("A SqlRender condition mixes & and |. Put brackets around one of them.")
    tests = map(_is_true, re.split(r"[&|]+", text))
    return all(tests) if "&" in text else any(tests)


def _is_true(test: str) -> bool:
    if match := re.fullmatch(r"(.*?)(==|!=|<>)(.*)", test, re.DOTALL):
        return (_bare(match[1]) == _bare(match[3])) == (match[2] == "==")
    word = test.strip().lower()
    if word.lstrip("! ") not in ("true", "false", "1", "0"):
        raise SqlRefused("A SqlRender condition is neither true nor false. Compare with ==, != or IN.")
    return (word.lstrip("! ") in ("true", "1")) != word.startswith("!")
