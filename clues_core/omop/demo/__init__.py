"""A seeded, synthetic OMOP 5.4 database. Its rates are plausible, but they estimate nothing.

The vocabulary and the disease model are the CSV files in `data/`. Ids above two billion and codes that begin with
"DEMO" are our own. The hierarchy is a simplified one.

Counting patients by event table, by era table or by mapped source code gives the same number, with one deliberate
exception: migraine's eras were last built at the end of 2019, so `condition_era` lacks its later patients.

Approvals rest on version 1, so its rows never change. Version 2 adds to them, from a random stream of its own.
"""

from clues_core.omop.demo.build import write_demo
from clues_core.settings import DEMO_VERSION

__all__ = ["DEMO_VERSION", "write_demo"]
