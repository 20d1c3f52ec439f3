"""A small model inside this process, through mistral.rs: no server and no key."""

import logging
import os
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal, TypeVar

from msgspec.structs import replace

from reins.backend.base import Backend, Options
from reins.backend.chat import chat_body
from reins.core.codec import dumps
from reins.core.config import Tier
from reins.core.generation import FREE, Failure, GenerationError, Price, Reply, Request

T = TypeVar("T")

MODEL_FILES = ["*.json", "*.safetensors", "*.jinja", "tokenizer.model"]
# Left free, a small model can fill its whole allowance with whitespace. Keywords that the grammar
# cannot express are left to the gate.
GRAMMAR = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": ", "lenient": True}


class LocalOptions(Options, frozen=True):
    structured: bool = True
    think: bool | None = None
    dtype: Literal["Auto", "F32", "F16", "BF16"] = "Auto" if sys.platform == "darwin" else "F32"


class Local(Backend):
    options_type = LocalOptions
    options: LocalOptions
    timeout = 600.0
    first_concurrency = 1
    most_concurrency = 8
    _runner: Any = None

    @classmethod
    def resolve(cls, tier: Tier) -> Tier:
        if tier.base_url:
            raise ValueError("it has no server, so it takes no base_url. For a server, use openai or ollama.")
        folder = Path(tier.model).expanduser()
        return replace(tier, model=str(folder.resolve())) if tier.model and folder.is_dir() else tier

    async def check(self) -> list[str]:
        if not (find_spec("mistralrs") and find_spec("huggingface_hub")):
            fix = "In a checkout, use `uv run --extra local reins ...`; otherwise install reins-quest[local]."
            raise GenerationError(Failure.FATAL, f"the `local` extra is not installed. {fix}")
        if self._runner is None:
            self._runner = await _in_thread(lambda: self._load(self._folder()))
        return []

    async def generate(self, request: Request) -> Reply:
        abandoned = threading.Event()
        try:
            return await _in_thread(lambda: self._write(request, abandoned))
        except ValueError as error:
            if "sequence length" not in str(error):
                raise
            window = self._runner.max_sequence_length()
            raise GenerationError(Failure.ITEM, f"the prompt does not fit in {window:,} tokens.") from None
        finally:
            abandoned.set()

    def price(self) -> Price:
        return FREE

    async def close(self) -> None:
        self._runner = None

    def _folder(self) -> str:
        if Path(self.model).is_absolute():
            return self.model
        import huggingface_hub as hub
        from huggingface_hub.errors import HFValidationError, RepositoryNotFoundError
        from huggingface_hub.utils import disable_progress_bars  # type: ignore[attr-defined]

        logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
        try:
            if hub.try_to_load_from_cache(self.model, "config.json") or not sys.stderr.isatty():
                disable_progress_bars()
            return hub.snapshot_download(self.model, allow_patterns=MODEL_FILES, ignore_patterns=["*/*"])
        except (HFValidationError, RepositoryNotFoundError):
            fix = "Name a folder, or a Hugging Face model that you may read, like local:Qwen/Qwen3-0.6B."
            raise GenerationError(Failure.FATAL, f"there is no model {self.model}. {fix}") from None
        except Exception as error:
            raise GenerationError(Failure.TRANSIENT, f"{self.model} cannot be downloaded: {error}") from None

    def _load(self, folder: str) -> Any:
        if not Path(folder, "config.json").exists():
            raise GenerationError(
                Failure.FATAL, f"{self.model} has no config.json. Name a safetensors model."
            )
        os.environ.setdefault("RUST_LOG", "off")
        import mistralrs

        engine: Any = mistralrs
        try:
            which = engine.Which.Plain(model_id=folder, dtype=getattr(engine.ModelDType, self.options.dtype))
            return engine.Runner(which, token_source="none")
        except ValueError as error:
            raise GenerationError(Failure.FATAL, f"mistral.rs cannot load {self.model}: {error}") from None

    def _write(self, request: Request, abandoned: threading.Event) -> Reply:
        from mistralrs import ChatCompletionRequest

        schema = request.schema if self.options.structured else None
        # Streamed, because dropping the stream is the only way to stop the engine part-way.
        stream = self._runner.send_chat_completion_request(
            ChatCompletionRequest(
                model="default",
                messages=chat_body(request, structured=False)["messages"],
                max_tokens=request.max_tokens,
                temperature=request.temperature,
                enable_thinking=self.options.think,
                grammar=dumps(schema | {"x-guidance": GRAMMAR}).decode() if schema else None,
                grammar_type="json_schema" if schema else None,
                stream=True,
            )
        )
        pieces = []
        for chunk in stream:
            if abandoned.is_set():
                return Reply("", cut_off=True)  # an exception would keep the stream alive in its traceback
            [choice] = chunk.choices
            pieces.append(choice.delta.content or "")
            if choice.finish_reason in ("stop", "length"):
                cut_off = choice.finish_reason == "length"
                return Reply(
                    "".join(pieces), cut_off, chunk.usage.prompt_tokens, chunk.usage.completion_tokens
                )
        raise GenerationError(Failure.TRANSIENT, "the model stopped part-way through its reply.")


async def _in_thread(work: Callable[[], T]) -> T:
    """Like asyncio.to_thread, except that the process can exit without waiting for the work."""
    import asyncio

    outcome: Future[T] = Future()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            outcome.set_result(work())
        except Exception as error:
            outcome.set_exception(error)
        except BaseException as panic:  # as Rust's panics arrive
            outcome.set_exception(RuntimeError(str(panic)))

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(outcome)
