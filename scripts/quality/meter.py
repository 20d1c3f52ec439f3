"""A proxy in front of Ollama that counts what each policy asks for, and never asks the same thing twice."""

import hashlib
import json
import threading
import time
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

_CHATS = ("/api/chat", "/v1/chat/completions")


class Meter(ThreadingHTTPServer):
    """A saved reply is counted like a new one, with the tokens and seconds that it took the first time."""

    def __init__(self, ollama: str, saved: Path, threads: int | None = None) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.reset()
        self._ollama, self._saved, self._num_thread = ollama, saved, threads
        self._one_at_a_time = threading.Lock()  # so that no call's time includes a wait for another
        lines = saved.read_bytes().splitlines() if saved.exists() else []
        self._replies = {call["id"]: call for call in map(json.loads, lines)}
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def reset(self) -> None:
        self.requests: list[dict[str, Any]] = []
        self.calls: Counter[str] = Counter()  # by model
        self.tokens_in = self.tokens_out = 0
        self.seconds = 0.0

    def chat(self, path: str, request: dict[str, Any]) -> dict[str, Any]:
        name = hashlib.sha256(json.dumps([path, request], sort_keys=True).encode()).hexdigest()
        with self._one_at_a_time:
            if name not in self._replies:
                sent = request
                if self._num_thread and "options" in request:
                    sent = request | {"options": request["options"] | {"num_thread": self._num_thread}}
                began = time.monotonic()
                reply = json.loads(self.forward(path, json.dumps(sent).encode()))
                # Loading a model is not the policy's doing.
                seconds = time.monotonic() - began - reply.get("load_duration", 0) / 1e9
                self._replies[name] = {"id": name, "request": request, "reply": reply, "seconds": seconds}
                with self._saved.open("a") as file:
                    print(json.dumps(self._replies[name]), file=file)
            call = self._replies[name]
            reply, usage = call["reply"], call["reply"].get("usage", {})
            self.requests.append(request)
            self.calls[request["model"]] += 1
            self.tokens_in += reply.get("prompt_eval_count") or usage.get("prompt_tokens", 0)
            self.tokens_out += reply.get("eval_count") or usage.get("completion_tokens", 0)
            self.seconds += call["seconds"]
        return dict(reply)

    def forward(self, path: str, body: bytes | None) -> bytes:
        with urlopen(Request(self._ollama + path, body, {"Content-Type": "application/json"})) as response:
            return bytes(response.read())


class _Handler(BaseHTTPRequestHandler):
    server: Meter

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))) or None
        try:
            if body and self.path in _CHATS:
                status, reply = 200, json.dumps(self.server.chat(self.path, json.loads(body))).encode()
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
