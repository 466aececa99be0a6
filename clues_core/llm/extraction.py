"""Finds the SQL in a reply. It never shortens a query to make it parse, and never picks one of several."""

import json
import re
from collections.abc import Iterator

from clues_core.errors import SqlRefused
from clues_core.llm.conversation import without_thinking
from clues_core.llm.responses import storable
from clues_core.sql.parsing import parse

_FENCE = re.compile(
    r"(?P<mark>```+|~~~+)(?:[ \t]*(?!(?:select|with)\b)(?P<language>[\w+-]+)[ \t]*(?=\n)|(?:sql|duckdb)\b)?"
    r"(?P<code>.*?)(?:(?P=mark)|\Z)|<sql>(?P<tagged>.*?)(?:</sql>|\Z)",
    re.DOTALL | re.IGNORECASE,
)
_START = re.compile(
    r"(?:\(\s*){0,9}\b(?:select\b|with\s+(?:recursive\s+)?[\w\"]+\s*(?:\([\w\s,\"]*\)\s*)?as\s*(?:not\s+)?"
    r"(?:materialized\s*)?\(|(?-i:WITH\s)|insert\s+into\b|delete\s+from\b|update\s+\S+\s+set\b|"
    r"(?:drop|alter|truncate|create(?:\s+or\s+replace)?(?:\s+temp\w*)?)\s+(?:table|view|schema|database|macro)\b|"
    r"(?-i:(?:COPY|ATTACH|PRAGMA|INSTALL|LOAD|CALL|SET|EXPORT|GRANT|TRUNCATE)\s))",
    re.IGNORECASE,
)
# A quote after a letter is an apostrophe, unless it starts a typed literal such as DATE'2020-01-01'.
_PIECE = re.compile(r"(?:(?<![a-z])|(?='\d))'[^']*'|\"[^\"\n]*\"|--[^\n]*|/\*.*?\*/|[();\n]|</s>|<\|", re.DOTALL)
_COMMENTS = re.compile(r"(?:\s+|--[^\n]*|/\*.*?\*/)*+", re.DOTALL)
_CLAUSE = re.compile(
    r"(from|where|and|or|not|join|left|right|inner|full|cross|on|using|group|order|having|qualify|limit|offset|"
    r"fetch|union|except|intersect|select|when|then|else|end|as|in|is|between|like|window)\b",
    re.IGNORECASE,
)
_OTHER_KEYWORDS = re.compile(
    r"distinct|by|all|case|null|asc|desc|nulls|first|last|outer|exists|interval|with|recursive|over|ilike|date|"
    r"drop|alter|create|truncate|insert|into|update|set|delete",
    re.IGNORECASE,
)
_MOST_STARTS = 100


def queries_in(reply: str, dialect: str) -> list[str]:
    """Every distinct statement that a reply offers, valid or not. Quoted parts of a longer one are left out."""
    text = _unwrapped(without_thinking(reply).replace("\r\n", "\n")).strip()
    bare = not re.search("```|~~~", text) and re.search(
        r"SELECT|[(*=_;\d]|(?i:\bfrom\b)", text
    )  # "Select patients" parses
    if bare and _parses(text, dialect) and not any(map(_is_prose, text.splitlines())):
        return [text]
    fenced, labelled = [], []
    for fence in _FENCE.finditer(text):
        code, language = (fence["code"] or fence["tagged"] or "").strip(), (fence["language"] or "").lower()
        if _opens_statement(code) or _parses(code, dialect):
            fenced.append(code)
        elif "sql" in language or language in (dialect, "json", ""):
            inner = [query for query, _ in _unfenced(_unwrapped(code), dialect)]
            fenced += inner
            labelled += [code] if _COMMENTS.sub("", code) and "sql" in language else []
    loose = list(_unfenced(_FENCE.sub("\n\n.\n\n", text), dialect))
    standing = [query for query, quoted in loose if not quoted and (not fenced or _parses(query, dialect))]
    return _distinct(fenced + standing or [query for query, _ in loose] or labelled[:1])


def breaks_off(reply: str) -> bool:
    """Whether a reply ends inside a code block, with no semicolon to show that its query is whole."""
    text = without_thinking(reply).rstrip()
    return text.count("```") % 2 == 1 and not text.endswith((";", "```"))


def _unwrapped(text: str) -> str:
    try:
        parsed = json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return text
    if isinstance(parsed, dict):
        parsed = next((value for key, value in parsed.items() if key.lower() in ("sql", "query", "sql_query")), None)
    return storable(parsed) if isinstance(parsed, str) else text


def _unfenced(text: str, dialect: str) -> Iterator[tuple[str, bool]]:
    """Each statement, and whether it stands in quotes within a sentence."""
    position = 0
    for _ in range(_MOST_STARTS):
        if not (found := _START.search(text, position)):
            return
        start, position = found.start(), found.end()
        lead = text[text.rfind("\n", 0, start) + 1 : start]
        if lead.lstrip().startswith("--"):
            continue
        quoted = lead.endswith("`") and "`" in text[start:]
        end = text.index("`", start) if quoted else _end(text, start)
        query = text[start:end].strip()
        if lead.endswith(('"', "'")) and query.endswith(lead[-1]) and not _parses(query, dialect):
            query = query[:-1]
        elif query.endswith(".") and _parses(query[:-1], dialect) and re.search(r"[(*=_]", query):
            query = query[:-1]  # the full stop of the sentence around it
        reads = re.search(r"\bfrom\b", query, re.IGNORECASE)
        upper, opens_line = found[0].lstrip("( \n")[:3].isupper(), not lead.strip() or lead.rstrip().endswith(":")
        if _parses(query, dialect):
            # "select the patients" parses too.
            is_sql = bool(upper and (reads or opens_line)) or bool(reads and re.search(r"[(*=_;]", query))
        else:
            # A broken query is kept whole, or one of its subqueries would be taken for the answer.
            is_sql = not _is_prose(query.partition("\n")[0]) and bool(opens_line or (upper and reads))
            is_sql = is_sql or bool(upper and opens_line and reads and re.search(r"[(*=]", query.partition("\n")[0]))
        if is_sql:
            yield query, quoted
            position = end


def _end(text: str, start: int) -> int:
    depth = 0
    for piece in _PIECE.finditer(text, start):
        mark, rest = piece[0], piece.end()
        depth += (mark == "(") - (mark == ")")
        if mark in ("</s>", "<|"):
            return piece.start()
        # What follows may be more SQL. Then the guard must see it, and refuse the whole.
        if mark == ";" and not _goes_on(text[rest:]):
            return rest
        if mark == "\n" and depth <= 0:
            line = text[rest : rest + 400].partition("\n")[0].strip()
            apart = not text[text.rfind("\n", 0, piece.start()) + 1 : piece.start()].strip()
            clause = _CLAUSE.match(line)
            if _is_prose(line) and (not clause or (apart and clause[0].istitle())):
                return piece.start()
    return len(text)


def _goes_on(rest: str) -> bool:
    rest = _COMMENTS.sub("", rest, count=1)
    opening = _START.match(rest) or _CLAUSE.match(rest)
    return opening is not None and (opening[0].isupper() or not _is_prose(rest.partition("\n")[0]))


def _opens_statement(code: str) -> bool:
    return bool(_START.match(_COMMENTS.sub("", code, count=1)))


def _is_prose(line: str) -> bool:
    line = re.sub(r"(?<![a-z])'[^']*'|\"[^\"]*\"|`[^`]*`|--.*|/\*.*?(\*/|$)", "0", line).strip()
    if re.match(r"\*\*|#|\[\w+\]|\||\d+\. |[A-Za-z ]+:(\s|$)|\.$", line) or re.search(r"[a-z)][.:!?]$", line):
        return True
    run = 0
    for word in line.split():
        plain = word.replace("'", "").isalpha() and not (_CLAUSE.fullmatch(word) or _OTHER_KEYWORDS.fullmatch(word))
        run = run + 1 if plain else 0
        if run == 3:  # SQL has at most a name and its alias in a row
            return True
    return False


def _parses(text: str, dialect: str) -> bool:
    try:
        parse(text, dialect)
    except SqlRefused:
        return False
    return True


def _distinct(queries: list[str]) -> list[str]:
    forms = {" ".join(query.rstrip("; \n").split()): query for query in queries}

    def is_part(form: str) -> bool:
        # A query that only adds a clause to another is its rival; one that wraps it is the whole.
        whole = re.compile(rf"\( ?{re.escape(form)} ?\)")
        snippet = not re.search(r"\bfrom\b", form, re.IGNORECASE)
        return any(other != form and (whole.search(other) or (snippet and form in other)) for other in forms)

    return [query for form, query in forms.items() if not is_part(form)]
