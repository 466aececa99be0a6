"""Settings that a user changes in the app, kept in the home folder."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from clues_core.errors import Conflict, Refused, Unreachable
from clues_core.llm.endpoint import TypedKey, endpoint_of
from clues_core.records import new_id
from clues_core.settings import SAVABLE, Settings, read_saved, saved_path, variable_of


def is_fixed(name: str) -> bool:
    """A variable wins over what is saved, so saving would have no effect at the next start."""
    return name != "api_key" and bool(os.environ.get(variable_of(name)))


def changed(settings: Settings, changes: Mapping[str, Any]) -> Settings:
    """A key never follows to another endpoint, or any user of a shared app could have it sent to their own."""
    values = settings.model_dump() | dict(changes)
    if "api_key" not in changes and (values["base_url"] or None) != (settings.base_url or None):
        for_openai = not values["base_url"] and not is_fixed("base_url")
        values["api_key"] = os.environ.get(variable_of("api_key")) if for_openai else None
    elif isinstance(key := changes.get("api_key"), str):
        values["api_key"] = TypedKey(key) if key else None
    return Settings(**values)


def shown_values(settings: Settings) -> dict[str, Any]:
    """What can be saved, as a form shows it: without secrets, and empty where nothing is set."""
    values = {name: "" if (value := getattr(settings, name)) is None else value for name in SAVABLE}
    return values | {"base_url": endpoint_of(settings).name if settings.base_url else ""}


def configured(settings: Settings, changes: Mapping[str, Any], seen: Mapping[str, Any]) -> Settings:
    # A key, or leave to send results, is meant for the endpoint that its author saw.
    rests_on = {"base_url"} if changes.keys() & {"api_key", "answers"} else set()
    now = shown_values(settings)
    for name in sorted((changes.keys() | rests_on) & seen.keys() & now.keys()):
        if now[name] not in (seen[name] if seen[name] is not None else "", changes.get(name, seen[name])):
            raise Conflict(
                f"Somebody has changed the setting “{name}” to “{now[name]}” since you opened this page. "
                "Nothing was saved. Save again to go ahead."
            )
    for name in changes:
        if name not in (*SAVABLE, "api_key"):
            raise Refused(f"{name} cannot be saved. Set {variable_of(name)} instead.")
        if is_fixed(name):
            raise Refused(f"{variable_of(name)} is set, and wins over a saved value. Unset it first.")
    new = changed(settings, changes)
    if changes.keys() & {"base_url", "api_key"}:
        endpoint_of(new).check()
    if "base_url" in changes and set(new.base_url or "") & set("@?"):
        raise Refused("An address with a password or a query is not saved, as it may hold a key. Set OPENAI_BASE_URL.")
    save(new.home, {name: getattr(new, name) for name in changes if name in SAVABLE})
    return new


def save(home: Path, values: Mapping[str, Any]) -> None:
    saved = {**read_saved(home), **values}
    path = saved_path(home)
    draft = path.with_suffix(f".{new_id()}")
    try:
        draft.write_text(json.dumps(saved, indent=2), encoding="utf-8")
        draft.replace(path)
    except OSError as error:
        raise Unreachable(f"{path} could not be written ({error.strerror}). Check CLUES_HOME.") from None
