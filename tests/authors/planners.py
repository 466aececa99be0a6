from clues_core.authors.planner.planner import Planner
from clues_core.omop.concepts import Vocabulary
from clues_core.omop.profile import Profile
from clues_core.warehouse import DuckWarehouse


def opened(path):
    warehouse = DuckWarehouse(path)
    return Planner(Vocabulary(warehouse), Profile(warehouse)), warehouse
