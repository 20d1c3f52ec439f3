"""What counts as an email address, in an answer and in a document."""

import re
from collections.abc import Iterator

from reins import contains, is_placeholder, normalise

_PLAIN = re.compile(
    r"(?=[a-z0-9])[\w%+'&-]+(?:\.[\w%+'&-]+)*@(?:(?!-)[a-z0-9-]{1,63}(?<!-)\.)+(?:[a-z]{2,63}|xn--[a-z0-9-]{1,59})",
    re.ASCII | re.IGNORECASE,
)
# Latin, Greek and Cyrillic letters. Korean and Japanese run on from an address without a space.
_LETTER = "0-9A-Za-z\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u024f\u0370-\u052f\u1e00-\u1eff"
_LOCAL_REVERSED = rf"[_+%-]*[{_LETTER}]+(?:(?!\.\.|--)[._+%'&-]{{1,2}}[{_LETTER}]+)*"
_DOMAIN = rf"[{_LETTER}]+(?:(?:[.-]|--(?=[\w-]+\.\w))[{_LETTER}]+)+"
_RUN_ON = re.compile(r"(\.[a-z]+)\.[A-Z][a-z][^@]*\Z")  # the next sentence, in kim@acme.com.Call
_IMAGES = (".png", ".jpg", ".jpeg", ".gif", ".svg", ".webp", ".avif")  # logo@2x.png
_DISGUISED = (
    r"(?<![\w.+-])[\w.+-]{1,64}+"
    r"(?: ?[\[({<] ?(?:at|@) ?[\])}>] ?| at (?=[\w-]{1,63} dot )"
    r"|(?:&#0*64;|&#x0*40;|&commat;|%40| @ )(?=[\w-]{1,63}\.[a-z]{2}))"
    r"[\w-]{1,63}(?:\.| ?[\[({<] ?dot ?[\])}>] ?| dot )[\w.]+"
)
_ESCAPED_GAP = re.compile(r"%(?:20|0[9AD]|3[CE])|\\(?:[nrt]|u00(?:3[cCeE]|a0|2[27]))")

FREEMAIL = re.compile(
    r"(?:gmail|googlemail|icloud|me|mac|aol|msn|ymail|protonmail|mail|email|zoho|fastmail|qq|163|126|sina|naver"
    r"|nate|kakao|rediffmail|tutanota)\.com|(?:yahoo|hotmail|outlook|live|gmx|yandex)(?:\.com?)?\.[a-z]{2,3}"
    r"|proton\.me|pm\.me|web\.de|mail\.ru|daum\.net|hanmail\.net"
)


def unescaped(document: str) -> str:
    """Scraped text has `mailto:%20kim@acme.com`, where the 20 is no part of the address."""
    return _ESCAPED_GAP.sub(" ", document) if "%" in document or "\\" in document else document


def is_address(text: str) -> bool:
    if len(text) > 254 or text.find("@") > 64 or text.lower().endswith(_IMAGES) or _RUN_ON.search(text):
        return False
    if text.isascii():
        return _PLAIN.fullmatch(text) is not None
    # A full-width letter or a curly quote reads the same in a document, and is another address to a mailer.
    if text != normalise(text) or not re.fullmatch(rf"[{_LETTER}][{_LETTER}_.%+'&-]*@{_DOMAIN}", text):
        return False
    # The library knows international addresses, but takes longer than all the rest of a turn.
    from email_validator import EmailNotValidError, validate_email

    try:
        validate_email(text, check_deliverability=False)
    except EmailNotValidError:
        return False
    return True


def addresses_in(document: str) -> Iterator[str]:
    """The addresses that would be accepted as an answer, so that null is refused only when there is one."""
    text = normalise(document)
    for at in re.finditer("@", text):
        before, after = text[max(at.start() - 80, 0) : at.start()], text[at.end() : at.end() + 270]
        local, domain = re.match(_LOCAL_REVERSED, before[::-1]), re.match(_DOMAIN, after)
        if local and domain:
            address = local[0][::-1] + "@" + _RUN_ON.sub(r"\1", domain[0])
            if is_address(address) and not is_placeholder(address) and contains(f"{before}@{after}", address):
                yield address


def disguised_in(document: str) -> str | None:
    """An address spelt out to keep it from robots, such as `kim [at] acme [dot] com`."""
    found = re.search(_DISGUISED, normalise(document), re.IGNORECASE)
    return found[0].rstrip(".") if found else None
