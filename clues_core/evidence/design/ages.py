"""The check of a comparison between groups."""

from clues_core.evidence.comparison import comparable, compare, confounders
from clues_core.evidence.design.data import Data
from clues_core.evidence.design.suspicion import Suspicion
from clues_core.evidence.tables import Tables
from clues_core.records import Definition


def different_ages(d: Definition, data: Data) -> Suspicion | None:
    by = confounders(d) if comparable(d) else ()
    if "age" not in [stratum.by for stratum in by] or "age" in [stratum.by for stratum in d.strata]:
        return None
    found = compare(Tables(data.planner, data.warehouse, lambda table: table), d)
    if found is None or not found.standardised:
        return None
    added = [stratum for stratum in by if stratum.by not in [own.by for own in d.strata]]
    pairs = zip(found.crude, found.standardised, strict=True)
    ratios = [
        (f"the ratio of {crude.name} to {d.groups[-1].name}", crude.ratio.value, adjusted.ratio.value)
        for crude, adjusted in pairs
        if crude.ratio and adjusted.ratio
    ]
    if not ratios:
        return None
    name, crude_ratio, standardised = max(ratios, key=lambda ratio: abs(ratio[2] / (ratio[1] or 1) - 1))
    return Suspicion(
        f"The groups differ in {found.standardised_for.replace('and', 'or')}, which the crude comparison ignores.",
        f"Break them down by {found.standardised_for}, or standardise them.",
        d.replace(strata=(*d.strata, *added)),
        ratio=(name, crude_ratio, standardised),
    )
