"""A measurement's value and its limits, whatever unit and operator it was recorded with."""

from sqlglot import exp

from clues_core.cohort.compile.members import in_concepts
from clues_core.cohort.compile.trees import Tree, among, both, passes, sql
from clues_core.cohort.sources import Binding, Scale, Unit
from clues_core.records.definition import Events, Threshold

OPERATORS = {"<": 4171756, "<=": 4171754, ">=": 4171755, ">": 4172704}
# Most engines sort NaN above every number, so it would pass any lower limit.
FINITE = "ABS(value_as_number) < 1e30"
_VALUE, _OPERATOR = "value_as_number", "COALESCE(operator_concept_id, 0)"


def value_of(events: Events, binding: Binding) -> Tree:
    """In one unit. It is null where it cannot be converted."""
    own = [(scale, converted(scale)) for scale in scales_of(events, binding)]
    if len({scale.units for scale, _ in own}) == 1:
        return own[0][1]
    tests = (in_concepts("measurement_concept_id", binding, [topic]) for topic in events.topics)
    return exp.Case(ifs=[exp.If(this=test, true=value) for test, (_, value) in zip(tests, own, strict=True)])


def value_passes(events: Events, binding: Binding) -> Tree:
    assert events.value
    scales = scales_of(events, binding)
    if len(set(scales)) == 1:
        return meets(scales[0], events.value)
    tests = (in_concepts("measurement_concept_id", binding, [topic]) for topic in events.topics)
    return exp.or_(*(both([test, meets(scale, events.value)]) for test, scale in zip(tests, scales, strict=True)))


def meets(scale: Scale, limit: Threshold, *, surely: bool = True) -> Tree:
    """The limit is converted, not the value, so that a value on the limit stays on it.

    A result such as “>60” stands for a range. All of that must meet the limit or, without `surely`, some of it.
    """

    def in_own(unit: Unit) -> Tree:
        own = in_unit(limit, unit)
        if not scale.operators:
            return passes(_VALUE, own)
        return both(_bounded(op, int(n) if n == int(n) else n, surely) for op, n in own.limits)

    return exp.or_(*(both([_recorded_in(unit), in_own(unit)]) for unit in scale.units), copy=False)


def in_unit(limit: Threshold, unit: Unit) -> Threshold:
    return Threshold(tuple((op, float(f"{(n - unit.offset) / unit.factor:.10g}")) for op, n in limit.limits))


def _recorded_in(unit: Unit) -> Tree:
    tests = [among(sql("unit_concept_id"), unit.ids)] if unit.ids else []
    if unit.texts:
        tests.append(both([sql("COALESCE(unit_concept_id, 0) = 0"), among(sql("unit_source_value"), unit.texts)]))
    return both([exp.or_(*tests, copy=False) if tests else None, sql(FINITE) if unit.finite_only else None])


def _bounded(operator: str, n: float, surely: bool) -> Tree:
    side, other = operator[0], "<" if operator[0] == ">" else ">"
    away = among(sql(_OPERATOR), [OPERATORS[other], OPERATORS[f"{other}="]])
    plain = sql(f"{_VALUE} {operator} :n", n=n)
    if not surely:
        towards = among(sql(_OPERATOR), [OPERATORS[side], OPERATORS[f"{side}="]])
        short = sql(f"{_VALUE} = :n AND {_OPERATOR} = :id", n=n, id=OPERATORS[other])
        return sql("(:plain AND NOT (:short)) OR :towards", plain=plain, short=short, towards=towards)
    if operator == side:
        plain = sql(f":plain OR ({_VALUE} = :n AND {_OPERATOR} = :id)", plain=plain, n=n, id=OPERATORS[side])
    return both([plain, exp.not_(away)])


def converted(scale: Scale) -> Tree:
    def in_target(unit: Unit) -> Tree:
        value = sql(_VALUE) if unit.factor == 1 else sql(f"{_VALUE} * :n", n=unit.factor)
        return sql(":value + :n", value=value, n=unit.offset) if unit.offset else value

    if _recorded_in(scale.units[0]) is None:
        return in_target(scale.units[0])
    return exp.Case(ifs=[exp.If(this=_recorded_in(unit), true=in_target(unit)) for unit in scale.units])


def scales_of(events: Events, binding: Binding) -> list[Scale]:
    asked = events.value.unit if events.value else ""
    return [binding.scales.get((topic, asked), Scale()) for topic in events.topics]
