"""Where the model is, and how to speak of it without giving away a key."""

import os
from dataclasses import dataclass, field
from ipaddress import ip_address
from urllib.parse import SplitResult, parse_qsl, unquote, urlsplit

from pydantic import SecretStr

from clues_core.errors import Refused
from clues_core.settings import Settings

OPENAI = "https://api.openai.com/v1"
_SHORTEST_SECRET = 8  # a dummy key such as "x" also occurs in honest text


class TypedKey(SecretStr):
    """A key from the Settings page, so that a message does not speak of a variable."""


@dataclass(frozen=True)
class Endpoint:
    url: str = field(default=OPENAI, repr=False)
    key: str = field(default="", repr=False)
    typed: bool = False  # the key, into the Settings page

    def check(self) -> None:
        """Not a matter for the settings: other programs read these variables too, and the planner needs neither."""
        if not self._parts.hostname:
            raise Refused(f"The endpoint is not usable. Write {self.url_name} as https://host/v1, with the scheme.")
        if not (self.key.isascii() and self.key.isprintable()):
            raise Refused(f"There is a character that no key has in {self.key_name}. Copy it again.")

    @property
    def name(self) -> str:
        """The address without its user, password and query."""
        parts = self._parts
        address = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"
        return self.redact(address) if parts.hostname else "an unusable address"

    @property
    def url_name(self) -> str:
        """What the user set, as they know it."""
        return "OPENAI_BASE_URL" if os.environ.get("OPENAI_BASE_URL") else "the endpoint's address"

    @property
    def key_name(self) -> str:
        if self.typed:
            return "the key typed into the Settings page"
        own = os.environ.get("OPENAI_API_KEY", "").strip() == self.key
        return "OPENAI_API_KEY" if own else "api_key, which was given in place of OPENAI_API_KEY"

    @property
    def is_local(self) -> bool:
        host = self._parts.hostname or ""
        try:
            return ip_address(host).is_loopback
        except ValueError:
            return host == "localhost"

    def redact(self, text: str) -> str:
        """Some endpoints quote the request's headers in an error."""
        named = [value for name, value in parse_qsl(self._parts.query) if "version" not in name]
        for secret in (self.key, unquote(self._parts.password or ""), *named):
            if len(secret) >= _SHORTEST_SECRET:
                text = text.replace(secret, "[key]")
        return text

    @property
    def _parts(self) -> SplitResult:
        try:
            parts = urlsplit(self.url)
            fit = parts.scheme in ("http", "https") and parts.port != 0
        except ValueError:
            return urlsplit("")
        return parts if fit and self.url.isprintable() and " " not in self.url else urlsplit("")


def endpoint_of(settings: Settings) -> Endpoint:
    key = settings.api_key.get_secret_value() if settings.api_key else ""
    return Endpoint((settings.base_url or "").strip() or OPENAI, key.strip(), isinstance(settings.api_key, TypedKey))
