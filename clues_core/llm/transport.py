"""One HTTP exchange through the openai package, which can be given up at any moment."""

import asyncio
import ssl
import threading
import time
from concurrent.futures import wait
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import httpx2
import openai

from clues_core.errors import Cancelled
from clues_core.llm.endpoint import Endpoint

_POLL_SECONDS = 0.05


@dataclass(frozen=True)
class Response:
    status: int
    body: str
    retry_after: str = ""


class Transport:
    """Asynchronous inside, since a blocking read cannot be cancelled, and a trickle of bytes defeats its timeout."""

    def __init__(self, endpoint: Endpoint, seconds: float) -> None:
        self.endpoint, self._seconds = endpoint, seconds
        self.last_answer = 0.0
        parts = urlsplit(endpoint.url)
        # Loading the authorities is slow, and plain HTTP to loopback needs none.
        verify = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT) if endpoint.is_local and parts.scheme == "http" else True
        self._openai = openai.AsyncOpenAI(
            base_url=parts._replace(query="", fragment="").geturl(),
            default_query=dict(parse_qsl(parts.query)),
            api_key=endpoint.key or "none",  # the package insists on one, and local servers ignore it
            max_retries=0,
            timeout=openai.Timeout(None, connect=min(seconds, 10)),
            # A redirect, or a proxy in front of loopback, would send the prompt elsewhere than the run says.
            http_client=openai.DefaultAsyncHttpxClient(
                follow_redirects=False, trust_env=not endpoint.is_local, verify=verify
            ),
        )
        self._completions = self._openai.chat.completions.with_raw_response
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="clues-model", daemon=True)
        self._thread.start()

    def post(self, body: dict[str, Any], cancel: threading.Event, url: str = "") -> Response:
        """To the chat route, unless a `url` is given. With no response, raises ConnectionError or TimeoutError."""
        started = time.monotonic()
        pending = asyncio.run_coroutine_threadsafe(self._post(body, url), self._loop)
        try:
            while not wait([pending], _POLL_SECONDS).done:
                if cancel.is_set():
                    raise Cancelled("The run was cancelled.")
                # A small server takes a wave in turn, so the clock restarts whenever it answers another request.
                if time.monotonic() > max(started, self.last_answer) + self._seconds:
                    raise TimeoutError
            return pending.result()
        finally:
            pending.cancel()

    def close(self) -> None:
        asyncio.run_coroutine_threadsafe(self._openai.close(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _post(self, body: dict[str, Any], url: str) -> Response:
        try:
            if url:
                response = await self._openai.post(url, body=body, cast_to=httpx2.Response)
            else:
                response = (await self._completions.create(**body)).http_response
            self.last_answer = time.monotonic()
        except openai.APIStatusError as error:
            response = error.response
        except openai.APIConnectionError as error:
            raise ConnectionError(str(error.__cause__ or "") or type(error.__cause__ or error).__name__) from None
        return Response(response.status_code, response.text, response.headers.get("retry-after", ""))
