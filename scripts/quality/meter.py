"""A proxy in front of Ollama that counts what each policy asks for, and never asks the same thing twice."""

import json
import threading
from collections import Counter, defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import takewhile
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

Body = dict[str, Any]


class Meter(ThreadingHTTPServer):
    """Counts a saved reply like a new one, so that policies can share the calls that they have in common."""

    request_queue_size = 64

    def __init__(self, ollama: str, saved: Path, threads: int | None = None) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.calls: Counter[str] = Counter()  # by model
        self._ollama, self._saved = ollama, saved
        self._options = {"num_thread": threads} if threads else {}
        self._recording = threading.Lock()
        self._replies: defaultdict[str, list[Body]] = defaultdict(list)
        self._bytes_read = 0
        saved.touch()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def chat(self, request: Body) -> Body:
        room = request["options"]["num_predict"]
        self._read_new_replies()
        known = (reply for reply in self._replies[_question(request)] if _suits(reply, room))
        reply = next(known, None) or self._ask(request)
        with self._recording:
            self.calls[request["model"]] += 1
        return {name: part for name, part in reply.items() if name != "logprobs" or request.get("logprobs")}

    def forward(self, path: str, body: bytes | None) -> bytes:
        with urlopen(Request(self._ollama + path, body, {"Content-Type": "application/json"})) as response:
            return bytes(response.read())

    def _ask(self, request: Body) -> Body:
        """Always asks for log-probabilities, since a later policy may want them."""
        sent = request | {"logprobs": True, "options": request["options"] | self._options}
        reply: Body = json.loads(self.forward("/api/chat", json.dumps(sent).encode()))
        with self._saved.open("ab", buffering=0) as file:
            file.write(json.dumps({"request": request, "reply": reply}).encode() + b"\n")
        return reply

    def _read_new_replies(self) -> None:
        """Its own, and those of any other benchmark that is sharing the file."""
        with self._recording, self._saved.open("rb") as file:
            file.seek(self._bytes_read)
            for line in takewhile(lambda line: line.endswith(b"\n"), file):
                call = json.loads(line)
                self._replies[_question(call["request"])].append(call["reply"])
                self._bytes_read += len(line)


def _question(request: Body) -> str:
    """The parts of a request that decide what the model writes."""
    sampling = [request["options"].get(name) for name in ("temperature", "seed", "repeat_penalty")]
    return json.dumps([request["model"], request["messages"], request.get("format"), sampling])


def _suits(reply: Body, room: int) -> bool:
    """Whether the model would have given this reply with room for so many tokens."""
    length: int = reply.get("eval_count", 0)
    return length == room if reply.get("done_reason") == "length" else length <= room


class _Handler(BaseHTTPRequestHandler):
    """Meters chats, and passes every other request on."""

    server: Meter

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))) or None
        try:
            if body and self.path == "/api/chat":
                status, reply = 200, json.dumps(self.server.chat(json.loads(body))).encode()
            else:
                status, reply = 200, self.server.forward(self.path, body)
        except HTTPError as error:
            status, reply = error.code, error.read()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    do_GET = do_POST

    def log_message(self, *_: Any, **__: Any) -> None:
        pass
