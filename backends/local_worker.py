"""The `local` backend's model, in a child process that ends when its stdin closes.

A thread would not do: mistral.rs holds the GIL while it loads, and aborts an interpreter that exits mid-call.
Each line on stdin is an Order, and each line on stdout an Outcome. Outcome 0 says whether the model loaded.
"""

import logging
import os
import sys
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from msgspec import Struct

from reins.backend.chat import chat_messages
from reins.backend.confidence import Token
from reins.backend.replies import Output, Usage, reply_in
from reins.backend.wire import json_object
from reins.core.codec import Decoder, dumps
from reins.core.generation import Failure, GenerationError, Reply, Request

MODEL_FILES = ["*.json", "*.safetensors", "*.jinja", "tokenizer.model"]
# Left free, a small model can fill its whole allowance with whitespace. Keywords that the grammar
# cannot express are left to the gate.
GRAMMAR = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": ", "lenient": True}


class Order(Struct):
    """One call, under a number that its Outcome repeats."""

    number: int
    request: Request | None = None  # None calls that order off
    think: bool | None = None


class Generated(Struct):
    """A reply, or else what went wrong."""

    number: int
    reply: Reply | None = None
    failure: Failure = Failure.TRANSIENT
    message: str = ""
    rejected: bool = False  # the engine would not take the request, as a server says with a 400
    window: int | None = None  # if the prompt was too long for it
    sees_pictures: bool = False


class _RejectedError(Exception):
    """The engine would not take the request."""


class Worker:
    """Runs each order on a thread of its own, and writes its outcome."""

    def __init__(self, out: BinaryIO) -> None:
        self._out = out
        self._wanted: set[int] = set()
        self._runner: Any = None
        self._sees_pictures = False

    def serve(self, model: str, dtype: str) -> None:
        self._begin(0, partial(self._load, model, dtype))
        orders: Decoder[Order] = Decoder(Order)
        for order in map(orders, sys.stdin.buffer):
            if order.request:
                self._wanted.add(order.number)
                self._begin(order.number, partial(self._write, order.number, order.request, order.think))
            else:
                self._wanted.discard(order.number)

    def _begin(self, number: int, work: Callable[[], Reply]) -> None:
        def run() -> None:
            try:
                outcome = Generated(number, work(), sees_pictures=self._sees_pictures)
            except GenerationError as error:
                outcome = Generated(number, None, error.failure, error.message, window=error.window)
            except _RejectedError as error:
                outcome = Generated(number, message=str(error), rejected=True)
            except BaseException as error:  # a Rust panic is not an Exception
                outcome = Generated(number, message=f"{type(error).__name__}: {error}")
            self._wanted.discard(number)
            self._out.write(dumps(outcome) + b"\n")
            self._out.flush()

        threading.Thread(target=run).start()

    def _load(self, model: str, dtype: str) -> Reply:
        folder = model if Path(model).is_absolute() else _download(model)
        if not (config := Path(folder, "config.json")).exists():
            raise GenerationError(Failure.FATAL, f"{model} has no config.json. Name a safetensors model.")
        os.environ.setdefault("RUST_LOG", "off")
        import mistralrs

        engine: Any = mistralrs
        self._sees_pictures = "vision_config" in json_object(config.read_bytes())
        kind = engine.Which.MultimodalPlain if self._sees_pictures else engine.Which.Plain
        try:
            which = kind(model_id=folder, dtype=getattr(engine.ModelDType, dtype))
            self._runner = engine.Runner(which, token_source="none")
        except ValueError as error:
            raise GenerationError(Failure.FATAL, f"mistral.rs cannot load {model}: {error}") from None
        return Reply("")

    def _write(self, number: int, request: Request, think: bool | None) -> Reply:
        from mistralrs import ChatCompletionRequest

        schema = None if "response_format" in request.without else request.schema
        asked = ChatCompletionRequest(
            model="default",
            messages=chat_messages(request),
            max_tokens=request.max_tokens,
            temperature=request.temperature,
            enable_thinking=think,
            logprobs=request.confidence_in is not None,
            grammar=dumps(schema | {"x-guidance": GRAMMAR}).decode() if schema else None,
            grammar_type="json_schema" if schema else None,
            stream=True,  # dropping the stream is the only way to stop the engine part-way
        )
        pieces, tokens = [], []
        try:
            for chunk in self._runner.send_chat_completion_request(asked):
                if number not in self._wanted:
                    break
                [choice] = chunk.choices
                pieces.append(choice.delta.content or "")
                if chosen := choice.logprobs:
                    tokens.append(Token(bytes(chosen.bytes or b""), chosen.logprob))
                if choice.finish_reason and chunk.usage:
                    usage = Usage(chunk.usage.prompt_tokens, chunk.usage.completion_tokens)
                    return reply_in(
                        Output("".join(pieces), choice.finish_reason, usage, tokens=tokens), request
                    )
        except ValueError as error:
            if schema and "Invalid grammar" in str(error):
                raise _RejectedError(error) from None
            if "sequence length" not in str(error):
                raise
            window = self._runner.max_sequence_length()
            too_long = f"the prompt does not fit in {window:,} tokens."
            raise GenerationError(Failure.ITEM, too_long, window=window) from None
        raise GenerationError(Failure.TRANSIENT, "the model stopped part-way through its reply.")


def _download(model: str) -> str:
    import huggingface_hub as hub
    from huggingface_hub.errors import HFValidationError, RepositoryNotFoundError
    from huggingface_hub.utils import disable_progress_bars  # type: ignore[attr-defined]

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        if hub.try_to_load_from_cache(model, "config.json") or not sys.stderr.isatty():
            disable_progress_bars()
        return hub.snapshot_download(model, allow_patterns=MODEL_FILES, ignore_patterns=["*/*"])
    except (HFValidationError, RepositoryNotFoundError):
        fix = "Name a folder, or a Hugging Face model that you may read, like local:Qwen/Qwen3-0.6B."
        raise GenerationError(Failure.FATAL, f"there is no model {model}. {fix}") from None
    except Exception as error:
        raise GenerationError(Failure.TRANSIENT, f"{model} cannot be downloaded: {error}") from None


if __name__ == "__main__":
    outcomes = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints must not land among the outcomes
    Worker(outcomes).serve(*sys.argv[1:])
    os._exit(0)  # without waiting for the engine
