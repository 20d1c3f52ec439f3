"""The report: the page with its data inside, in compressed blocks that the browser unpacks as it needs them.

Base64 has no character that means anything in HTML, so no text in a block can become markup.
"""

import zlib
from base64 import b64encode
from collections.abc import Iterator
from contextlib import suppress
from html import escape
from pathlib import Path
from typing import Any

from reins.actions.exporting import output_for
from reins.actions.lineage import Lineage
from reins.actions.status import job_status
from reins.core.codec import dumps
from reins.log.blobs import LostPictureError
from reins.report.catalog import Catalog
from reins.report.entry import Entry, entries, entry_of
from reins.report.item import item_of
from reins.report.overview import overview
from reins.report.page import page

BLOCK = 100  # items
BYTES_OF_PICTURES = 50_000_000  # bytes; later pictures are only named


def write_report(job: Lineage, out: Path | None) -> None:
    """To `out`, or else to stdout."""
    _, before, after = page(live=False)
    with output_for(job.runs[0]).replacing(out) as stream:
        stream.write(before.encode())
        stream.writelines(_data(job))
        stream.write(after.encode())


def _data(job: Lineage) -> Iterator[bytes]:
    """web/packed.js reads it. An item's children are in its block."""
    status, catalog, pictures = job_status(job), Catalog(job), _Pictures()
    keys: list[str] = []
    parents: list[tuple[str, int]] = []  # each child's key, and the number of its parent
    block: list[Any] = []
    for entry in entries(job):
        catalog.add(entry)
        keys.append(entry.progress.key)
        children = (entry_of(job, child.item.key) for child in entry.story.children)
        family = [entry, *filter(None, children)]
        parents += [(each.progress.key, len(keys) - 1) for each in family[1:]]
        block.append([item_of(each) for each in family])
        for each in family:
            yield from pictures.of(each)
        if len(block) == BLOCK:
            yield _script('class="items"', _packed(block))
            block = []
    yield _script('class="items"', _packed(block))
    while catalog.chart():
        pass
    yield _script(
        'id="keys"', _packed({"keys": keys, "parents": parents, "tags": catalog.tags, "block": BLOCK})
    )
    yield _script('id="overview"', _packed(overview(job, catalog, status)))


class _Pictures:
    def __init__(self) -> None:
        self._met: set[str] = set()
        self._room = BYTES_OF_PICTURES

    def of(self, entry: Entry) -> Iterator[bytes]:
        for picture in entry.story.item.pictures or ():
            if picture.blob not in self._met and self._room > 0:
                self._met.add(picture.blob)
                with suppress(LostPictureError):
                    data = entry.story.picture(picture).data
                    self._room -= len(data)
                    yield _script(f'id="{escape(picture.blob)}"', data)


def _packed(value: Any) -> bytes:
    return zlib.compress(dumps(value), 3)


def _script(attribute: str, data: bytes) -> bytes:
    return b'<script type="text/plain" %s>%s</script>\n' % (attribute.encode(), b64encode(data))
