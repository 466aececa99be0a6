"""Runs in Circe's own virtual environment. For each line with a cohort and a dialect, it prints Circe's statements."""

import json
import re
import sys
from functools import cache, lru_cache

from circe.api import build_cohort_query, cohort_expression_from_json
from circe.cohortdefinition import BuildExpressionQueryOptions, builders
from circe.cohortdefinition.builders import DeviceExposureSqlBuilder, SpecimenSqlBuilder, VisitDetailSqlBuilder
from circe.sqlrender import render, split_sql, translate, translator

_DATE_CALL = re.compile(r"DATE(ADD|DIFF|FROMPARTS)\([^()]*\)")


def mend_the_port():
    """In three places, version 0.3.0 fails or departs from the Java that ATLAS runs."""

    def first_device(builder, query, criteria, where):
        where += builder.get_ordinal_expression_where_clause(criteria, None)
        return query.replace("@ordinalExpression", builder.resolve_ordinal_expression(criteria, None))

    DeviceExposureSqlBuilder.embed_ordinal_expression = first_device
    specimens = (
        SpecimenSqlBuilder()
        .get_query_template()
        .replace("s.visit_occurrence_id", "CAST(NULL as bigint) as visit_occurrence_id")
        .replace("C.specimen_date as end_date", "DATEADD(d,1,C.specimen_date) as end_date")
    )
    SpecimenSqlBuilder.get_query_template = lambda _: specimens
    VisitDetailSqlBuilder.get_query_template = lambda _: (
        "SELECT C.person_id, C.visit_detail_id as event_id, C.start_date, C.end_date, C.visit_occurrence_id, "
        "C.start_date as sort_date@additionalColumns FROM (SELECT @selectClause @ordinalExpression "
        "FROM @cdm_database_schema.VISIT_DETAIL vd @codesetClause) C @joinClause @whereClause"
    )


def mend_date_adjustments(builder):
    """The port ignores them, or moves the wrong date. In the Java, they move the dates that the record has without."""
    plain = builder.resolve_select_clauses

    def adjusted(self, criteria, *options):
        if not (shift := criteria.date_adjustment):
            return plain(self, criteria, *options)
        columns = plain(self, criteria.model_copy(update={"date_adjustment": None}), *options)
        own = [column for column in columns if column.endswith((" as start_date", " as end_date"))]
        dates = re.fullmatch("(?P<start_date>.*) as start_date, (?P<end_date>.*) as end_date", ", ".join(own))
        moved = builders.BuilderUtils.get_date_adjustment_expression(
            shift, dates[shift.start_with], dates[shift.end_with]
        )
        return [*(column for column in columns if column not in own), moved]

    builder.resolve_select_clauses = adjusted


def skip_idle_patterns():
    """The translator reads the whole script again for each pattern and each replacement, which can take minutes."""
    replace, lowered = translator.search_and_replace, lru_cache(1)(str.lower)

    def if_present(sql, pattern, replacement):
        present = all(block.is_variable or block.text in lowered(sql) for block in pattern)
        return replace(sql, pattern, replacement) if present else sql

    translator.search_and_replace = if_present
    translator.parse_search_pattern = cache(translator.parse_search_pattern)
    translator.tokenize_sql = lru_cache(4)(translator.tokenize_sql)


def in_pieces(script, dialect):
    """What `translate` gives, with each call of a date function translated on its own."""
    calls = {}
    script, found = re.sub(r"(?i)\b(join|from)(\s+)#", r"\1\2", script), 1
    while found:
        script, found = _DATE_CALL.subn(lambda call: calls.setdefault(call[0], f"piece{len(calls)}x"), script)
    script = "\n".join(_translated(f"{statement};", dialect) for statement in split_sql(script))
    for call, mark in reversed(calls.items()):
        script = script.replace(mark, _translated(call, dialect))
    return script


_translated = lru_cache(4096)(translate)


def statements(cohort, dialect, schema, whole):
    options = BuildExpressionQueryOptions()
    options.cdm_schema = options.vocabulary_schema = options.result_schema = schema
    options.target_table, options.cohort_id = "circe_cohort", 1
    script = render(build_cohort_query(cohort_expression_from_json(cohort), options))
    return split_sql((translate if whole else in_pieces)(script, dialect))


if __name__ == "__main__":
    mend_the_port()
    for kind in ("Observation", "DrugExposure", "VisitOccurrence"):
        mend_date_adjustments(getattr(builders, f"{kind}SqlBuilder"))
    skip_idle_patterns()
    for line in sys.stdin:
        try:
            reply = {"statements": statements(*json.loads(line))}
        except Exception as error:
            reply = {"error": repr(error)}
        print(json.dumps(reply), flush=True)
