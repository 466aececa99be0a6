"""Cohorts that nobody wrote: those of the library, with windows, counts, limits and exits changed at random."""

import json
import random

_RECORDS = ("ConditionOccurrence", "DrugExposure", "ProcedureOccurrence", "Measurement", "Observation",
            "VisitOccurrence")  # fmt: skip


def variants(cohorts, seeds):
    """Each seed's JSON. Circe is slow to write a cohort with many criteria, so those are left out."""
    small = [text for text in cohorts.values() if 1 <= text.count('"Occurrence"') <= 4]
    return {seed: _varied(random.Random(seed), small) for seed in seeds}


def _varied(rng, texts):
    cohort = json.loads(rng.choice(texts))
    _vary_criteria([part for key, part in cohort.items() if key != "ConceptSets"], rng)
    entry = cohort["PrimaryCriteria"]
    for part, key in ((entry, "PrimaryCriteriaLimit"), (cohort, "QualifiedLimit"), (cohort, "ExpressionLimit")):
        part[key] = {"Type": rng.choice(["First", "Last", "All", "All"])}
    entry["ObservationWindow"] = {"PriorDays": rng.choice([0, 0, 180]), "PostDays": rng.choice([0, 0, 30])}
    cohort["CollapseSettings"] = {"CollapseType": "ERA", "EraPad": rng.choice([0, 1, 90])}
    if rng.random() < 0.4:
        offset = {"DateField": rng.choice(["StartDate", "EndDate"]), "Offset": rng.choice([0, 7, 500])}
        cohort["EndStrategy"] = {"DateOffset": offset}
    if rng.random() < 0.25:
        cohort["CensoringCriteria"] = [rng.choice([{"Death": {}}, entry["CriteriaList"][-1]])]
    if rng.random() < 0.2:
        cohort["CensorWindow"] = {"StartDate": "2012-01-01", "EndDate": "2018-06-30"}
    return json.dumps(cohort)


def _vary_criteria(node, rng):
    def sometimes(part, share, **fields):
        if rng.random() < share:
            part.update(fields)

    for inner in node if isinstance(node, list) else node.values():
        if isinstance(inner, list | dict):
            _vary_criteria(inner, rng)
    if isinstance(node, list):
        return
    if "Coeff" in node:
        sometimes(node, 0.35, Coeff=rng.choice([-1, 1]), Days=rng.choice([0, 1, 30, 400, None]))
    if "Start" in node and "End" in node:
        sometimes(node, 0.3, UseIndexEnd=rng.random() < 0.5, UseEventEnd=rng.random() < 0.5)
    if "Occurrence" in node:
        counted = {"IsDistinct": rng.random() < 0.3, "CountColumn": rng.choice(["DOMAIN_CONCEPT", "START_DATE"])}
        sometimes(node, 0.3, Occurrence={"Type": rng.randrange(3), "Count": rng.randrange(3), **counted})
        sometimes(node, 0.3, IgnoreObservationPeriod=True)
    if "CriteriaList" in node and "Type" in node:
        sometimes(node, 0.3, Type=rng.choice(["ALL", "ANY", "AT_LEAST", "AT_MOST"]), Count=rng.randrange(3))
    for record in (node[kind] for kind in _RECORDS if kind in node):
        sometimes(record, 0.15, First=True)
        sometimes(record, 0.15, Age={"Op": rng.choice(["gt", "lte", "bt", "!bt"]), "Value": 30, "Extent": 60})
        start = {"StartWith": rng.choice(["START_DATE", "END_DATE"]), "StartOffset": rng.choice([0, -3, 2])}
        sometimes(record, 0.1, DateAdjustment={**start, "EndWith": "END_DATE", "EndOffset": rng.choice([2, 9])})
