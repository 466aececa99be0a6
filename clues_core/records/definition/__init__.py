"""The definition: typed, tagged, frozen, and checked as it is made. Equal definitions give equal SQL."""

from clues_core.records.definition.attributes import Dating
from clues_core.records.definition.cohort import Cohort, Entry, Exit, ExposureEnd, FixedTime, ObservationEnd, Pick, Rule
from clues_core.records.definition.covariates import Covariate, Figure
from clues_core.records.definition.criteria import (
    EVERYONE,
    Adherent,
    Age,
    Alive,
    All,
    AnyOf,
    AtMost,
    Born,
    Criterion,
    Enrolled,
    Exposed,
    Fits,
    Has,
    Not,
    Observed,
    OnRecords,
    Trait,
    Unit,
    all_of,
    any_of,
    conjuncts,
    negate,
)
from clues_core.records.definition.events import (
    DEATH,
    DISCHARGE,
    ENTRIES,
    INDEX,
    INPATIENT,
    OUTER,
    QUALIFIED,
    Anchor,
    Attribute,
    Dated,
    Domain,
    Events,
    Index,
    Topic,
    When,
    Which,
    Window,
)
from clues_core.records.definition.limits import Period, Range, Threshold
from clues_core.records.definition.measures import (
    CALENDAR,
    AnnualPrevalence,
    Brands,
    CountEntries,
    CountPatients,
    CountRecords,
    Measure,
    Rate,
    Risk,
    Share,
    Stratum,
    Summary,
    Survival,
    Top,
)
from clues_core.records.definition.node import Node, find, rewrite
from clues_core.records.definition.whole import GROUP_COLUMN, Definition, Unsound
