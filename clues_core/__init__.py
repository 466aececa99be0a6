"""CLUES Workbench: tells an ambiguous clinical question from an unstable SQL author."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from clues_core.errors import CluesError, Conflict, Declined, NotFound, Refused, Unreachable

if TYPE_CHECKING:
    from clues_core.records import Review
    from clues_core.settings import Settings
    from clues_core.sql.diff import diff
    from clues_core.uncertainty.decomposition import decompose
    from clues_core.workbench import Workbench
    from clues_core.workbench.audit import verify_package

__all__ = [
    "CluesError",
    "Conflict",
    "Declined",
    "NotFound",
    "Refused",
    "Review",
    "Settings",
    "Unreachable",
    "Workbench",
    "decompose",
    "diff",
    "verify_package",
]

# Loaded on first use, so that a command pays only for what it needs.
_MODULES = {
    "Review": "records",
    "Settings": "settings",
    "Workbench": "workbench",
    "decompose": "uncertainty.decomposition",
    "diff": "sql.diff",
    "verify_package": "workbench.audit",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
