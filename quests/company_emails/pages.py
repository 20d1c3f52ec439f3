"""What a web page shows, and whose it is."""

import re
from functools import cache
from html.parser import HTMLParser
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote, urlsplit

if TYPE_CHECKING:
    from tldextract import TLDExtract

_INLINE = {"b", "em", "font", "i", "mark", "small", "span", "strong", "u", "wbr"}


class _Reader(HTMLParser):
    """The text and the mailto links. Comments, scripts and the values of form fields are not shown."""

    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self._hidden = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        values = dict(attrs)
        self._hidden = tag in ("script", "style") and values.get("type") != "application/ld+json"
        self.parts.append("" if tag in _INLINE else " ")
        if (link := values.get("href") or "").lower().startswith("mailto:"):
            self.parts.append(f" {unquote(link[7:].partition('?')[0])} ")

    def handle_endtag(self, tag: str) -> None:
        self._hidden = False
        self.parts.append("" if tag in _INLINE else " ")

    def handle_data(self, data: str) -> None:
        if not self._hidden:
            self.parts.append(data)


def text_of(page: dict[str, Any]) -> str:
    if "html" not in page["type"]:
        return str(page["text"])
    reader = _Reader()
    reader.feed(page["text"].replace("<![", "<!"))  # the parser raises on a marked section it does not know
    reader.close()
    return "".join(reader.parts)


def host_of(url: str) -> str | None:
    """None unless it is a plain http(s) URL, whose host every parser would agree on."""
    if not re.fullmatch(r"(?i)https?://[\w.-]+\.[^\W\d][\w-]*(:\d{1,5})?([/?#]\S*)?", url):
        return None
    try:
        return urlsplit(url).hostname
    except ValueError:
        return None


@cache
def _suffixes() -> "TLDExtract":
    from tldextract import TLDExtract

    # The list that ships with the library, so that a verdict needs no download and does not drift.
    return TLDExtract(suffix_list_urls=(), cache_dir=None, include_psl_private_domains=True)


def owner_of(host: str) -> str:
    """The domain that somebody registered: acme.co.uk for shop.acme.co.uk."""
    return _suffixes()(host.lower()).top_domain_under_public_suffix or host.lower()
