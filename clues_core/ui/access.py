"""Who may use the app, and from where. Only variables set this, so no page can loosen it."""

from ipaddress import ip_address
from typing import Any, Literal

from pydantic import Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from clues_core.errors import Refused

SECRET_HEADER = "X-Clues-Proxy-Secret"


class Access(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="CLUES_", env_ignore_empty=True, frozen=True)

    sign_in: Literal["none", "oidc", "proxy"] = Field(
        default="none", description="How visitors are known; [auth] in Streamlit's secrets implies oidc"
    )
    user_header: str = Field(
        default="X-Forwarded-Email", pattern=r"^[\w-]+$", description="The header in which the proxy names the user"
    )
    proxy_secret: SecretStr | None = Field(
        default=None, min_length=16, description="The proxy's secret, of 16 characters or more"
    )
    allowed_users: str = Field(default="", description="The names and @domains that may sign in")
    without_sign_in: bool = Field(default=False, description="Serve other machines without sign-in")

    def __init__(self, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:
            fault = error.errors()[0]
            raise Refused(f"CLUES_{str(fault['loc'][0]).upper()} is not usable. {fault['msg']}. Correct it.") from None
        # Whoever set one of these believes that the app is protected.
        needs = {"user_header": ["proxy"], "proxy_secret": ["proxy"], "allowed_users": ["oidc", "proxy"]}
        for name, modes in needs.items():
            if name in self.model_fields_set and self.sign_in not in modes:
                raise Refused(
                    f"CLUES_{name.upper()} has no effect as it is. Set CLUES_SIGN_IN to {' or '.join(modes)}."
                )

    @field_validator("sign_in", mode="before")
    @classmethod
    def _any_case(cls, mode: object) -> object:
        return mode.strip().lower() if isinstance(mode, str) else mode

    def allows(self, name: str) -> bool:
        """An entry is a whole name, or a domain such as @example.org."""
        entries = [entry.strip().casefold() for entry in self.allowed_users.split(",")]
        _, at, domain = name.casefold().rpartition("@")
        return not self.allowed_users or name.casefold() in entries or bool(at and f"@{domain}" in entries)

    def check_reach(self, address: str | None, host_names: list[str]) -> None:
        """Refuses to serve other machines without sign-in. A host name that is not local means a proxy that does."""
        listens_widely = not is_loopback(address or "")
        if self.sign_in == "proxy" and listens_widely and not self.proxy_secret:
            raise Refused(
                "Anybody who reaches this port could send the proxy's header. Listen on 127.0.0.1, "
                f"or set CLUES_PROXY_SECRET and have the proxy send it as {SECRET_HEADER}."
            )
        if listens_widely or not all(map(is_loopback, host_names)):
            self.check_remote()

    def check_remote(self) -> None:
        if self.sign_in == "none" and not self.without_sign_in:
            raise Refused(
                "Other machines could read every result and decide under any name. Set CLUES_SIGN_IN to oidc or proxy, "
                "or accept that with --without-sign-in (CLUES_WITHOUT_SIGN_IN=1)."
            )


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"
