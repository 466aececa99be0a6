"""How the records of some conditions or procedures run in this database."""

from sqlglot import exp

from clues_core.cohort.compile.trees import among, sql, where
from clues_core.cohort.facts import Course
from clues_core.cohort.sources import RECORDS, TRAITS
from clues_core.omop.profile import Profile

_ENOUGH_PATIENTS = 20  # for all to be of one sex by chance less than twice in a million


def course_of(profile: Profile, domain: str, ids: tuple[int, ...]) -> Course:
    table, (sex, sexes) = RECORDS[domain], TRAITS["sex"]
    if not (profile.has(table.name, table.concept, table.start) and profile.has("person", sex)):
        return Course()
    end = f"CAST(r.{table.end} AS DATE)" if table.end and profile.has(table.name, table.end) else "CAST(NULL AS DATE)"
    query = sql(
        f"SELECT p.{sex}, COUNT(DISTINCT r.person_id), COUNT(*), COUNT({end}), "
        f"COUNT(CASE WHEN DATE_DIFF('day', CAST(r.{table.start} AS DATE), {end}) BETWEEN 1 AND 90 THEN 1 END) "
        f"FROM {table.name} AS r JOIN person AS p ON p.person_id = r.person_id GROUP BY p.{sex}"
    )
    rows = profile.warehouse.lookup(where(query, among(exp.column(table.concept, "r"), ids)))
    patients, records, ended, short = (sum(int(row[i]) for row in rows) for i in range(1, 5))
    seen = [name for name, concept in sexes.items() if concept in [row[0] for row in rows]]
    one_sex = len(seen) == 1 and patients >= _ENOUGH_PATIENTS and profile.both_sexes
    return Course(
        # A record that ends on its own day is how claims hold a chronic condition, so it says nothing.
        acute=2 * short > records,
        open_ended=ended < records,
        records_each=records / (patients or 1),
        only_sex=seen[0] if one_sex else "",
    )
