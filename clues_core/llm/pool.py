"""The clients that a workbench keeps open."""

import threading
from typing import TYPE_CHECKING

from clues_core.errors import Refused
from clues_core.llm.conversation import Conversation, Memo
from clues_core.llm.endpoint import endpoint_of
from clues_core.records import Finding
from clues_core.settings import Settings

if TYPE_CHECKING:
    from clues_core.llm.client import Client


class Clients:
    """One for each endpoint, so that runs share its bound on concurrency and what it has learnt."""

    def __init__(self) -> None:
        self._clients: dict[object, Client] = {}
        self._lock = threading.Lock()

    def conversation(self, settings: Settings, cancel: threading.Event, memo: Memo | None = None) -> Conversation:
        model_name(settings)
        key = (endpoint_of(settings), settings.model_seconds, settings.model_retries, settings.concurrency)
        with self._lock:
            if key not in self._clients:
                self._clients[key] = _client(settings)
            return Conversation(self._clients[key], cancel, memo)

    def close(self) -> None:
        with self._lock:
            while self._clients:
                self._clients.popitem()[1].close()


def check_endpoint(settings: Settings, cancel: threading.Event | None = None) -> list[Finding]:
    from clues_core.llm.connection import findings_for

    # A client of its own has learnt nothing, and does not keep the user waiting with retries.
    client = _client(settings.model_copy(update={"model_retries": 0}))
    findings = []
    try:
        for name, prefix in _roles(settings).items():
            talk = Conversation(client, cancel or threading.Event())
            found = findings_for(talk, name, settings.temperature, settings.model_tokens)
            findings += [finding.replace(feature=prefix + finding.feature) for finding in found]
    finally:
        client.close()
    return findings


def model_name(settings: Settings) -> str:
    if not settings.model:
        # Going on with the planner would pass its work off as the model's.
        raise Refused("This needs a model, and none is named. Set CLUES_MODEL, or name one on the Settings page.")
    return settings.model


def _roles(settings: Settings) -> dict[str, str]:
    roles = {model_name(settings): ""}
    for name, prefix in ((settings.judge_model, "Judge: "), (settings.disambiguation_model, "Disambiguation: ")):
        roles.setdefault(name or model_name(settings), prefix)
    return roles


def _client(settings: Settings) -> "Client":
    from clues_core.llm.client import Client  # openai takes a second to import

    return Client(
        endpoint_of(settings),
        seconds=settings.model_seconds,
        retries=settings.model_retries,
        concurrency=settings.concurrency,
    )
