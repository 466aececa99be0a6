"""Small ATLAS cohorts, written for the features that the Phenotype Library hardly uses."""

import json


def concepts(*ids):
    return [{"CONCEPT_ID": number, "CONCEPT_NAME": f"c{number}", "DOMAIN_ID": "Condition"} for number in ids]


def item(number, **flags):
    plain = {"isExcluded": False, "includeDescendants": True, "includeMapped": False}
    return {"concept": concepts(number)[0], **plain, **flags}


def limit(op, value, extent=None):
    return {"Op": op, "Value": value} | ({} if extent is None else {"Extent": extent})


def window(low, high, **edges):
    def bound(days, side):
        return {"Coeff": side} if days is None else {"Days": abs(days), "Coeff": -1 if days < 0 else 1}

    return {"Start": bound(low, -1), "End": bound(high, 1), **edges}


def near(record, low=None, high=None, count=(2, 1), distinct=None, **more):
    occurrence = {"Type": count[0], "Count": count[1]} | (
        {"IsDistinct": True, "CountColumn": distinct} if distinct else {}
    )
    return {"Criteria": record, "StartWindow": window(low, high), "Occurrence": occurrence, **more}


def group(*criteria, kind="ALL", count=None, people=(), groups=()):
    lists = {"CriteriaList": list(criteria), "DemographicCriteriaList": list(people), "Groups": list(groups)}
    return {"Type": kind, **lists} | ({} if count is None else {"Count": count})


def cohort(*entries, rules=(), first="All", keep="All", days=(0, 0), sets=None, **more):
    sets = sets or [[item(100), item(101, isExcluded=True)], [item(200), item(201)], [item(300, includeMapped=True)]]
    return json.dumps(
        {
            "ConceptSets": [
                {"id": n, "name": f"Set {n}", "expression": {"items": own}} for n, own in enumerate(sets, 1)
            ],
            "PrimaryCriteria": {
                "CriteriaList": list(entries),
                "ObservationWindow": {"PriorDays": days[0], "PostDays": days[1]},
                "PrimaryCriteriaLimit": {"Type": first},
            },
            "QualifiedLimit": {"Type": "All"},
            "ExpressionLimit": {"Type": keep},
            "InclusionRules": [{"name": f"Rule {'ABCDEF'[n]}", "expression": rule} for n, rule in enumerate(rules)],
            "CollapseSettings": {"CollapseType": "ERA", "EraPad": 0},
            **more,
        }
    )


def record(kind, codeset=None, **fields):
    return {kind: ({"CodesetId": codeset} if codeset else {}) | fields}


def offset(days, field="EndDate"):
    return {"DateOffset": {"DateField": field, "Offset": days}}


ILL, DRUG, OTHER = record("ConditionOccurrence", 1), record("DrugExposure", 2), record("ConditionOccurrence", 3)
_SHIFT = {"StartWith": "END_DATE", "StartOffset": -2, "EndWith": "END_DATE", "EndOffset": 9}
FEATURES = {
    "last, among ties": cohort(ILL, DRUG, first="Last", days=(30, 10), EndStrategy=offset(3)),
    "restriction, then the last": cohort(
        ILL, AdditionalCriteria=group(near(DRUG, -30, 0)), QualifiedLimit={"Type": "Last"}, EndStrategy=offset(0),
        rules=[group(near(OTHER, 0, 60, (1, 1)))],
    ),
    "censoring and its window": cohort(
        ILL, EndStrategy=offset(40), CensoringCriteria=[record("Death"), DRUG],
        CensorWindow={"StartDate": "2015-01-01", "EndDate": "2016-06-01"},
        CollapseSettings={"CollapseType": "ERA", "EraPad": 7},
    ),
    "exposure with a supply": cohort(
        DRUG, EndStrategy={"CustomEra": {"DrugCodesetId": 2, "GapDays": 10, "Offset": 5, "DaysSupplyOverride": 14}}
    ),
    "distinct counts": cohort(ILL, rules=[group(
        near(DRUG, -40, 40, (2, 2), "DOMAIN_CONCEPT"), near(OTHER, -9, 9, (0, 2), "START_DATE"),
        near(DRUG, None, 0, (1, 0), "VISIT_ID"), kind="AT_LEAST", count=2,
    )]),
    "windows by the ends": cohort(record("VisitOccurrence", 1, VisitLength=limit("!bt", 2, 5)), rules=[
        group(near(DRUG, None, 0, EndWindow=window(0, None, UseIndexEnd=True, UseEventEnd=True)),
              near(OTHER, RestrictVisit=True), kind="ANY"),
        group(near(OTHER, 5, 1, (0, 0)), near(OTHER, count=(2, 0)), groups=[group()]),
    ], EndStrategy=offset(0)),
    **{
        f"other dates of {kind}": cohort(record(kind, 1, DateAdjustment=_SHIFT), EndStrategy=offset(0))
        for kind in ("Observation", "DrugExposure", "VisitOccurrence")
    },
    "other dates": cohort(record("ConditionOccurrence", 1, DateAdjustment=_SHIFT, First=True), EndStrategy=offset(0)),
    "mapped and source concepts": cohort(
        record("ProcedureOccurrence", ProcedureSourceConcept=3, First=True), record("Death", 1),
        record("DeviceExposure", 2, Quantity=limit("gte", 2), First=True), EndStrategy=offset(1),
    ),
    "who and where": cohort(
        record("ConditionOccurrence", 1, ConditionType=concepts(7), ConditionTypeExclude=True,
               VisitType=concepts(9202)),
        record("VisitOccurrence", 2, ProviderSpecialty=concepts(8), PlaceOfService=concepts(9)),
        record("ConditionOccurrence", 2, ConditionStatusCS={"CodesetId": 3, "IsExclusion": True}),
        record("DrugExposure", 2, RouteConcept=concepts(5), LotNumber={"Text": "x'1", "Op": "startsWith"}),
        EndStrategy=offset(2),
    ),
    "demographics": cohort(ILL, rules=[group(kind="AT_MOST", count=1, people=[
        {"Age": limit("!bt", 30, 60)}, {"Race": concepts(8516), "Gender": concepts(8507, 0)},
        {"OccurrenceEndDate": limit("lt", "2015-03-01")}, {"Age": limit("gt", 70), "Gender": concepts(8532)},
    ])]),
    "values": cohort(
        record("Measurement", 1, Abnormal=True, Operator=concepts(4), ValueAsConcept=concepts(4155142, 5)),
        record("Measurement", 2, RangeLowRatio=limit("lte", 2.5)),
        record("Observation", 3, ValueAsString={"Text": "yes", "Op": "!contains"}, ValueAsNumber=limit("!eq", 3)),
        record("Specimen", 1, AnatomicSite=concepts(6)), EndStrategy=offset(0),
    ),
    "eras": cohort(
        record("DrugEra", 2, EraLength=limit("gt", 4), AgeAtEnd=limit("gte", 40), CorrelatedCriteria=group(
            near(record("ConditionEra", 1, OccurrenceCount=limit("gte", 2), CorrelatedCriteria=group(
                near(OTHER, -5, 5, (0, 0), IgnoreObservationPeriod=True))), -30, 30))),
        record("DoseEra", 3, DoseValue=limit("bt", 1.5, 3)), EndStrategy=offset(0),
    ),
    "observation periods": cohort(
        record("ObservationPeriod", UserDefinedPeriod={"StartDate": "2015-06-01", "EndDate": "2015-07-01"}),
        record("ObservationPeriod", First=True, PeriodLength=limit("lt", 500), PeriodType=concepts(32817)),
        EndStrategy=offset(0),
    ),
}  # fmt: skip
