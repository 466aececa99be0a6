"""Which dialect a text was written for, from the signs that it shows."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

TITLES = {
    "duckdb": "DuckDB", "tsql": "SQL Server", "postgres": "PostgreSQL", "snowflake": "Snowflake",
    "databricks": "Databricks", "spark": "Spark", "bigquery": "BigQuery", "redshift": "Redshift", "oracle": "Oracle",
    "sqlite": "SQLite", "mysql": "MySQL", "trino": "Trino",
}  # fmt: skip
_UNIT = r"(?:day|dd?|month|mm?|year|yy|yyyy|week|wk|ww|quarter|qq?|hour|hh|minute|second)"
# A pattern, what to call it, and the dialects that have it, the likeliest first.
_SIGNS = (
    (r"\{\s*DEFAULT\s+@|\}\s*\?\s*\{", "SqlRender's markup", "tsql"),
    (r"(?:FROM|JOIN|INTO|TABLE)\s+#\w", "a #temporary table", "tsql"),
    (r"\bDECLARE\s+@|\bCOUNT_BIG\s*\(|\bSTDEV\s*\(|\b(?:CROSS|OUTER)\s+APPLY\b", "SQL Server's own words", "tsql"),
    (r"\bCONVERT\s*\(\s*(?:n?var)?(?:char|date|int|float|decimal)", "CONVERT", "tsql redshift"),
    (r"\bISNULL\s*\([^()]*,", "ISNULL", "tsql redshift"),
    (r"\b(?:DATEFROMPARTS|GETDATE|EOMONTH)\s*\(", "DATEFROMPARTS, GETDATE or EOMONTH",
     "tsql snowflake redshift databricks"),
    (r"\bSELECT\s+(?:DISTINCT\s+)?TOP[\s(]+\d", "TOP", "tsql snowflake redshift"),
    (rf"\bDATE(?:DIFF|ADD|PART)\s*\(\s*{_UNIT}\s*,", "a date unit without quotes",
     "tsql snowflake redshift databricks spark"),
    (r"\b(?:IFF|DIV0|ZEROIFNULL)\s*\(", "IFF, DIV0 or ZEROIFNULL", "snowflake databricks"),
    (rf"\b(?:DATE|DATETIME|TIMESTAMP)_DIFF\s*\([^;]{{1,200}}?,\s*{_UNIT}\s*\)|\b(?:INT64|FLOAT64|SAFE_CAST|SAFE_DIVIDE)\b",
     "BigQuery's own words", "bigquery"),
    (r"\bDATEDIFF\s*\(\s*[\w.]+\s*,\s*[\w.]+\s*\)", "DATEDIFF of two dates", "databricks spark mysql"),
    (r"`\w[^`\n]*`", "names in backticks", "databricks spark bigquery mysql sqlite"),
    (r"\bROWNUM\b|\bVARCHAR2\b|\bFROM\s+dual\b", "Oracle's own words", "oracle"),
    (r"\bJULIANDAY\s*\(", "JULIANDAY", "sqlite"),
    (r"\bTO_(?:CHAR|DATE)\s*\(", "TO_CHAR or TO_DATE", "postgres snowflake oracle redshift databricks spark trino"),
    (r"\w\s*::\s*\w|\)::", "", "duckdb postgres snowflake redshift databricks spark"),
    (r"\bLIMIT\s+\d", "", "duckdb postgres snowflake redshift databricks spark bigquery sqlite mysql trino"),
    (r"\b(?:INTERVAL|EXTRACT)\b|\bDATE\s+''", "",
     "duckdb postgres snowflake redshift databricks spark bigquery oracle mysql trino"),
    (r"\bDATE_DIFF\s*\(\s*''", "", "duckdb trino"),
)  # fmt: skip
_OHDSI = re.compile(r"(?:FROM|JOIN)\s+@\w+\.", re.IGNORECASE)
_NOT_CODE = re.compile(r"('[^']*')|--[^\n]*|/\*.*?(?:\*/|\Z)|^ *```[^\n]*", re.DOTALL | re.MULTILINE)


@dataclass(frozen=True)
class Proposal:
    dialect: str
    sign: str

    @property
    def reason(self) -> str:
        return f"It looks like {TITLES[self.dialect]} ({self.dialect}), since it has {self.sign}."


def propose(texts: Iterable[str], assumed: str) -> Proposal | None:
    """None where the assumed dialect fits, or the signs contradict each other."""
    code = "\n".join(_NOT_CODE.sub(lambda match: "''" if match[1] else " ", text[:100_000]) for text in texts)
    found = [(sign, names.split()) for pattern, sign, names in _SIGNS if re.search(pattern, code, re.IGNORECASE)]
    if _OHDSI.search(code) and all("tsql" in names for _, names in found):
        found.insert(0, ("OHDSI's @schema names", ["tsql"]))
    misfits = [(sign, names) for sign, names in found if assumed not in names and sign]
    if not misfits:
        return None
    sign, names = min(misfits, key=lambda misfit: len(misfit[1]))
    fitting = [name for name in names if all(name in others for _, others in found)]
    return Proposal(fitting[0], sign) if fitting else None
