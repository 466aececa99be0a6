"""An OpenAI-compatible endpoint on loopback that answers from a script."""

import json
import re
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

EVERYONE = "SELECT COUNT(*) AS patients FROM person"


@dataclass
class Http:
    """A response as it goes on the wire. With `trickle`, its body never ends."""

    status: int
    body: object = ""
    headers: dict = field(default_factory=dict)
    trickle: bool = False


def says(text, finish_reason="stop"):
    choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": finish_reason}
    return Http(200, {"choices": [choice], "usage": {"prompt_tokens": 100, "completion_tokens": 10}})


def refuses(status, message, **headers):
    return Http(status, {"error": {"message": message}}, {name.replace("_", "-"): v for name, v in headers.items()})


def rates(value):
    """A judge that gives every pair the same figure."""

    def judge(request):
        pairs = re.findall(r"\((\d+), (\d+)\)", request.text.rpartition("The pairs:")[2])
        return {"pairs": [{"a": int(a), "b": int(b), "similarity": value} for a, b in pairs]}

    return judge


@dataclass
class Received:
    body: dict
    headers: dict
    number: int = 0  # from 1, among the requests of its kind

    @property
    def text(self):
        return "\n".join(message["content"] for message in self.body["messages"])

    @property
    def last(self):
        return self.body["messages"][-1]["content"]

    @property
    def kind(self):
        marks = {'"candidates"': "interpret", '"pairs"': "judge", "plain sentences": "verbalise", "Tables:": "sql"}
        asked = {"You restate": "definition", "were not found in the database's vocabulary": "terms"}
        marks = {'"definitions"': "define"} | asked | marks
        kind = next((kind for mark, kind in marks.items() if mark in self.text), "test")
        return "repair" if kind == "sql" and self.last.startswith("That query failed") else kind


class ScriptedEndpoint:
    """Set each kind of request, such as `interpret`, `sql` or `define`, to a reply or to a function of the request.

    A reply is text, a dictionary to send as JSON text, or an `Http`. Without `repair`, `sql` answers repairs too.
    `before` sees every request first, and answers it unless it returns None.
    `route` answers, with an `Http`, what is posted to another path than the chat's.
    """

    def __init__(self, latency=0.0, port=0):
        self.latency = latency
        self.interpret = lambda request: {"ambiguities": [], "score": 0, "candidates": []}
        self.sql, self.repair, self.judge, self.verbalise = EVERYONE, None, rates(0.1), "Some patients."
        self.define, self.definition, self.terms = {"definitions": []}, "Count patients.", {"terms": []}
        self.test = {"ok": True}
        self.before = lambda request: None
        self.route = lambda path, body: refuses(404, "Not Found")
        self.requests = []
        self.most_at_once = 0
        self.closing = threading.Event()
        self._open, self._lock = 0, threading.Lock()
        self._server = _Server(("127.0.0.1", port), _Handler)
        self._server.script = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()

    def received(self, kind):
        return [request for request in self.requests if request.kind == kind]

    def answer(self, request):
        with self._lock:
            request.number = len(self.received(request.kind)) + 1
            self.requests.append(request)
            self._open += 1
            self.most_at_once = max(self.most_at_once, self._open)
        try:
            self.closing.wait(self.latency)
            reply = self.before(request)
            if reply is None:
                script = self.sql if request.kind == "repair" and self.repair is None else getattr(self, request.kind)
                reply = script(request) if callable(script) else script
            return reply if isinstance(reply, Http) else says(reply if isinstance(reply, str) else json.dumps(reply))
        finally:
            with self._lock:
                self._open -= 1


class _Server(ThreadingHTTPServer):
    request_queue_size = 128  # the default of 5 would hold back a wave


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        script = self.server.script
        if not (sent := self.rfile.read(int(self.headers["Content-Length"]))):
            return  # the client gave up between its headers and its body
        body = json.loads(sent)
        if "/chat/completions" in self.path:
            reply = script.answer(Received(body, {name.lower(): value for name, value in self.headers.items()}))
        else:
            reply = script.route(self.path, body)
        data = (reply.body if isinstance(reply.body, str) else json.dumps(reply.body)).encode()
        with suppress(ConnectionError):  # the client may have given up
            self.send_response(reply.status)
            for name, value in {"Content-Type": "application/json", **reply.headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(data)
            while reply.trickle and not script.closing.wait(0.02):
                self.wfile.write(b" ")

    def log_message(self, *_):
        pass
