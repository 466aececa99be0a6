"""What an HTTP response from an endpoint means. Nothing about its shape is taken on trust."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any, Literal

from clues_core.errors import Unreachable
from clues_core.llm.endpoint import Endpoint

_LONGEST_REPLY = 200_000  # characters
_NOT_TEXT = dict.fromkeys([0, *range(0xD800, 0xE000)], "\ufffd")
_BROKEN_OFF = ("error", "abort", "aborted", "insufficient_system_resource")
_FILTERED = re.compile(
    r"content[_ ]?(filter|policy|management)|moderation|responsibleai|flagged|prohibited_content|safety system",
    re.IGNORECASE,
)
_DELAY = re.compile(
    r'(?:"retryDelay"\s*:\s*"|(?:try again|retry) (?:in|after) )(?:(\d{1,4})m)?([\d.]{1,20}) ?s', re.IGNORECASE
)


class Rejected(Unreachable):
    """The endpoint works, but will not take this request."""


@dataclass(frozen=True)
class Completion:
    text: str
    ending: Literal["stop", "length", "filtered"]
    input_tokens: int | None
    output_tokens: int | None


def completion_of(body: str) -> Completion | None:
    """None where a 200 holds no completion, as from a login page or a gateway that wraps its errors."""
    try:
        parsed = json.loads(body)
        choice = parsed["choices"][0]
        content, refusal = choice["message"].get("content"), choice["message"].get("refusal")
        if isinstance(content, list):
            content = "".join(part["text"] for part in content if part.get("type") == "text")
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None
    reason = str(choice.get("finish_reason")).lower()
    if reason in _BROKEN_OFF or not isinstance(content, str | None):
        return None
    text = storable(content or str(refusal or ""))
    ending: Literal["stop", "length", "filtered"] = "stop"
    if reason in ("length", "max_tokens", "model_length") or len(text) > _LONGEST_REPLY:
        ending = "length"
    elif refusal or reason.startswith(("content_filter", "safety", "recitation", "refusal")):
        ending = "filtered"
    usage = parsed.get("usage")
    return Completion(text[:_LONGEST_REPLY], ending, _count(usage, "prompt_tokens"), _count(usage, "completion_tokens"))


def storable(text: str) -> str:
    return text.translate(_NOT_TEXT)


def complaint_of(body: str) -> str:
    """The endpoint's own words for an error, with the parameter and code that it names."""
    try:
        parsed = json.loads(body)
        error = (parsed[0] if isinstance(parsed, list) else parsed)["error"]
        if isinstance(error, str):
            return error
        tags = ", ".join(str(error[key]) for key in ("param", "code") if isinstance(error.get(key), str))
        return f"{error['message']} ({tags})" if tags else str(error["message"])
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return re.sub(r"<[^<>]*>", " ", body[:2_000])


def is_filtered(status: int, body: str) -> bool:
    return status in (400, 403, 422, 451) and _FILTERED.search(body) is not None


def delay_of(retry_after: str, body: str) -> float:
    """The seconds that the endpoint asks us to wait, in its header or in its error."""
    with suppress(ValueError):
        return max(0.0, float(retry_after))
    with suppress(ValueError, TypeError, OverflowError):
        return (parsedate_to_datetime(retry_after) - datetime.now(UTC)).total_seconds()
    with suppress(ValueError):
        return max((60 * int(minutes or 0) + float(seconds) for minutes, seconds in _DELAY.findall(body)), default=0)
    return 0


def advice_for(status: int, body: str, model: str, endpoint: Endpoint) -> str | None:
    """What to do about an error that will not pass by itself; None where another try may work."""
    if is_filtered(status, body):
        return "Its content filter refused the request. Reword the question, or ask the provider to relax the filter."
    if status in (401, 403) and not endpoint.key:
        return "It needs a key, and none was sent. Enter one on the Settings page" + (
            ", or set OPENAI_API_KEY." if endpoint.url_name == "OPENAI_BASE_URL" else "."
        )
    if status in (401, 403):
        return f"It did not accept the key. Check {endpoint.key_name}, and that it may use this model."
    if status == 402 or (status == 429 and "insufficient_quota" in body):
        return "The account's quota is used up. Add credit, or use another key."
    if status in (404, 405):
        return f"Check that it has a model named “{model}”, and that {endpoint.url_name} is whole: most end in /v1."
    if status < 400:
        return f"It redirects, and a prompt goes only to the address that you set. Correct {endpoint.url_name}."
    if status in (408, 409, 425, 429) or status >= 500:
        return None
    if status == 413 or re.search(r"context.{0,12}(length|size|window)|too long", body, re.IGNORECASE):
        return "The prompt is too long for it. Give the model a larger context, or set CLUES_EXAMPLES=0."
    return "Check the model's name and settings with `clues connection`."


def _count(usage: Any, key: str) -> int | None:
    count = usage.get(key) if isinstance(usage, dict) else None
    return count if type(count) is int and count >= 0 else None
