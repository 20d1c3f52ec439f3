"""What every batch API is: a way to send a file of requests, find it again, and read what came of it."""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from secrets import token_hex
from typing import IO, Any, ClassVar, NamedTuple
from urllib.parse import quote, urlencode

import orjson
from msgspec.structs import replace

from reins.backend.base import Backend
from reins.backend.batches.transfers import Transfers
from reins.backend.call import blanked, encodable, presentable, price_of
from reins.backend.chat import Body
from reins.backend.complaints import complaint_in
from reins.backend.dialect import Dialect
from reins.backend.prices import BATCH, Tariff, cost_of
from reins.backend.replies import Bill, Output, Usage, paid_for, reply_in
from reins.backend.truncation import Truncation
from reins.backend.wire import json_object
from reins.core.codec import dumps
from reins.core.generation import Failure, GenerationError, Message, Price, Reply, Request

MB = 1_000_000
MOST_TEMPLATES = 64
SURPRISES = (GenerationError, LookupError, TypeError, ValueError, AttributeError)  # in what a server sends


class BatchStatus(NamedTuple):
    """How far a batch has got, by its provider's word."""

    state: str
    ended: bool = False
    answered: int = 0  # requests that have a reply, and are billed
    validating: bool = False  # it may yet be turned away
    rejection: GenerationError | None = None  # why all of it was. THROTTLED means that the queue is full
    files: tuple[str, ...] = ()  # that hold its results
    unsure: bool = False  # it only looks as if it had ended, which counts once that has lasted
    withheld: int = 0  # requests that may be billed, though their replies are not given


class BatchResult(NamedTuple):
    """What came of one request: a reply with the status 200, or else an error. With no body, it never ran."""

    id: str
    status: int = 200
    body: Body | None = None


class UndecidedError(Exception):
    """A batch that is still running may be the one that is looked for, and nothing can tell until it ends."""


@dataclass
class Account:
    """What a backend lends to its batch API, so that a request is the same there as in a direct call."""

    backend: Backend
    url: str
    key: str
    model: str
    dialect: Dialect
    body_for: Callable[[Request], Body]  # as it goes over the wire
    listed: Tariff | None  # for the batch service
    usual_share: float = 0.5  # of the standard price, where the table does not say


class BatchApi(ABC):
    """One model's batches. Each has a `name` that reins gave it, and later a `handle` from its provider.

    Only `create` can cost money, and it is never tried twice. Failures are raised as GenerationError.
    """

    most_requests: ClassVar[int]
    most_bytes: ClassVar[int]
    largest_request: ClassVar[int]  # bytes
    may_overrun: ClassVar[bool] = (
        False  # its models think beyond `max_tokens`, so no request has a worst case
    )

    def __init__(self, account: Account) -> None:
        self.account = account
        self.server = Transfers(self.root(account.url), self.headers())
        self._truncation = Truncation()
        self._blank = token_hex(16)
        self._templates: dict[bytes, list[bytes]] = {}

    # What each provider does in its own way

    def root(self, url: str) -> str:
        return url

    def headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.account.key}"} if self.account.key else {}

    @abstractmethod
    def row(self, id: str, body: bytes) -> bytes:
        """One request's line in the batch's file."""

    @abstractmethod
    async def prepare(self, name: str, rows: IO[bytes]) -> str:
        """All that comes before `create`, such as an upload. Gives the `mark` that it and `find` need."""

    @abstractmethod
    async def create(self, name: str, mark: str, rows: IO[bytes]) -> str:
        """Starts the batch, and gives its handle. An error is `charged` if it may have started anyway."""

    @abstractmethod
    async def find(self, name: str, mark: str, requests: int, others: Collection[str]) -> str | None:
        """The handle of a batch whose creation got no reply, or None if there is no such batch.

        `others` are handles that it is known not to have. Raises UndecidedError.
        """

    @abstractmethod
    async def poll(self, handle: str, requests: int) -> BatchStatus:
        """Raises GenerationError for a state that it does not know, so that none is waited on for ever."""

    @abstractmethod
    async def cancel(self, handle: str) -> None:
        """Asks for the requests that have not run to be dropped."""

    @abstractmethod
    async def download(self, file: str, into: IO[bytes]) -> None:
        """Appends one of a BatchStatus's `files`, as lines."""

    @abstractmethod
    def result_in(self, line: Body) -> BatchResult:
        """Reads one of those lines."""

    @abstractmethod
    def output_in(self, body: Body) -> Output:
        """Raises ValueError if this is not a model's reply."""

    async def delete_upload(self, name: str, mark: str) -> None:  # noqa: B027
        """Deletes what `prepare` uploaded, if it is there. `mark` is empty if that never returned."""

    async def delete_results(self, standing: BatchStatus) -> None:  # noqa: B027
        """For a provider that would keep them among the user's files."""

    # What is the same for all

    @cached_property
    def price(self) -> Price | None:
        """Its `share` is what a batch pays."""
        price, listed = price_of(self.account.backend), self._listed
        ceilings = listed.price().ceilings if listed else ()  # no batch is served at priority
        return price and replace(price, share=self._share, ceilings=ceilings)

    def body_of(self, request: Request) -> tuple[Request, bytes]:
        """The request as it is sent, and its body.

        Translating one can take milliseconds, so that is done once for all that differ in their last text.
        """
        sent = self.account.dialect.begin(encodable(request)).sent
        request = replace(request, max_tokens=sent.max_tokens, without=sent.without)
        *opening, last = sent.messages
        if last.pictures:
            return request, orjson.dumps(self.account.body_for(sent))
        blank = replace(sent, messages=(*opening, Message(last.role, (self._blank,))), workspace=None)
        if not (template := self._templates.get(key := dumps(blank))):
            if len(self._templates) >= MOST_TEMPLATES:
                self._templates.clear()
            body = orjson.dumps(self.account.body_for(blank))
            template = self._templates[key] = body.split(self._blank.encode())
        return request, orjson.dumps(last.text)[1:-1].join(template)

    def results_in(self, file: IO[bytes]) -> Iterator[BatchResult | None]:
        """None for a line that cannot be read, which must not cost the others."""
        for row in rows_of(file):
            try:
                result = self.result_in(json_object(row))
            except SURPRISES:
                result = None
            yield result if result and isinstance(result.id, str) else None

    def reply_in(self, result: BatchResult, request: Request) -> Reply:
        """Raises GenerationError, as the same request would in a direct call."""
        backend = self.account.backend
        try:
            reply = self._reply_in(result.status, result.body or {}, request)
        except Exception as error:
            raise presentable(error, backend) from None
        text = blanked(reply.text, backend)
        return reply if text is reply.text else replace(reply, text=text)

    async def pages(self, path: str, query: Mapping[str, Any], next_in: "NextPage") -> AsyncIterator[Body]:
        """Each page of a list."""
        more: Mapping[str, str] | None = {}
        while more is not None:
            yield (page := await self.server.json("GET", f"{path}?{urlencode({**query, **more})}"))
            more = next_in(page)

    def _reply_in(self, status: int, body: Body, request: Request) -> Reply:
        if status != 200:
            dialect, texts = self.account.dialect, [message.text for message in request.messages]
            raise dialect.refused(dialect.begin(request), complaint_in(dumps(body), status, texts))
        output = self.output_in(body)
        bill = self._bill(output.usage)
        if truncated := self._truncation.error(request, output.usage):
            raise paid_for(truncated, output.usage, bill)
        return reply_in(output, request, bill)

    def _bill(self, usage: Usage) -> Bill:
        tier, listed, share = self.account.backend.tier, self._listed, self._share
        if self._is_listed or usage.cost:
            return cost_of(usage._replace(service=BATCH), tier, listed)
        if not (self.price and usage.tokens_in):
            return Bill()
        cost, saved = cost_of(usage._replace(service=""), tier, listed)
        full = cost or replace(self.price, share=1.0).of(usage.tokens_in, usage.tokens_out)
        return Bill(full * share, saved + full * (1 - share))

    @cached_property
    def _listed(self) -> Tariff | None:
        return self.account.listed if self.account.backend.tier.price_in is None else None

    @cached_property
    def _is_listed(self) -> bool:
        """Whether the table's own batch rates apply."""
        is_given = self.account.backend.tier.batch_discount is not None
        return bool(self._listed and self._listed.price().share < 1 and not is_given)

    @cached_property
    def _share(self) -> float:
        if self._is_listed and self._listed:
            return self._listed.price().share
        discount = self.account.backend.tier.batch_discount
        return self.account.usual_share if discount is None else 1 - discount


NextPage = Callable[[Body], Mapping[str, str] | None]  # the query that gets the page after this one, if any


def by_token(field: str, parameter: str) -> NextPage:
    return lambda page: {parameter: page[field]} if page.get(field) else None


def after_last(parameter: str) -> NextPage:
    return lambda page: {parameter: page["data"][-1]["id"]} if page.get("has_more") else None


def id_in(reply: Body, field: str = "id") -> str:
    """What a server calls a thing that it was asked to make. If it does not say, that may still exist."""
    if not (id := reply.get(field)):
        raise GenerationError(Failure.TRANSIENT, f"its reply has no {field}.", charged=True)
    return str(id)


def segment(id: str) -> str:
    """An id from a server or from the Log, as one step of a path."""
    return quote(id, safe="").replace("..", "%2E%2E")


def unknown_state(state: object) -> GenerationError:
    return GenerationError(Failure.FATAL, f"its state is {state!r}, which this reins does not know.")


def rows_of(file: IO[bytes]) -> Iterator[bytes]:
    file.seek(0)
    return (row for line in file if (row := line.strip()))
