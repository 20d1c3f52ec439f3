"""The leading zeros that a number format adds: 123 shown as 00123 is the identifier 00123.

calamine reads values and not formats, so this looks them up, in the few workbooks that have such a format.
"""

import re
from collections.abc import Iterator
from typing import IO
from xml.etree.ElementTree import Element, fromstring, iterparse
from zipfile import ZipFile, is_zipfile

from reins.errors import ReinsError
from reins.tables.columns import letter

_PADDING = re.compile(r'(?:"[^"0]*"|\\[^0])*0(?:[0 -]|"[^"0]*"|\\[^0])*0')  # 00000, 000-0000, "INV-"000
_ASIDES = re.compile(r"\[[^]]*]|;.*")  # a locale, and the sections for negative numbers and text
_PADDED = re.compile(r"[^\d.,]*0\d[\d -]*|[^\d.,]*\d+(?:-\d+)+")  # what such a format shows
_ODS_FORMAT = re.compile(rb'min-integer-digits="(?:[2-9]|\d\d)"')
_TABLE, _OFFICE = (f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}" for name in ("table", "office"))
_IN_XLS = re.compile(rb"\x1e\x04.\0..(.)\0\0", re.DOTALL)  # a FORMAT record, up to its text
_IN_XLSB = re.compile(rb"\x2c...(.)\0\0\0", re.DOTALL)  # BrtFmt, likewise


def padded_cells(file: IO[bytes], name: str, sheet: str) -> dict[str, str]:
    """The patterns of the sheet's zero-padded cells, by address."""
    if not is_zipfile(file):
        file.seek(0)
        return _none_in(file.read(), _IN_XLS, "latin-1", name)
    with ZipFile(file) as book:
        parts = book.namelist()
        if "xl/styles.bin" in parts:
            return _none_in(book.read("xl/styles.bin"), _IN_XLSB, "utf-16-le", name)
        if "xl/styles.xml" in parts:
            return _in_xlsx(book, sheet)
        return _in_ods(book, sheet) if "content.xml" in parts else {}


def _pattern(code: str) -> str | None:
    code = _ASIDES.sub("", code)
    return re.sub(r'[\\"]', "", code) if _PADDING.fullmatch(code) else None


def _none_in(data: bytes, record: re.Pattern[bytes], encoding: str, name: str) -> dict[str, str]:
    """In the binary formats, all that is cheap to learn is that some cell may be padded."""
    width = len("0".encode(encoding))
    for found in record.finditer(data):
        code = data[found.end() : found.end() + width * found[1][0]].decode(encoding, "replace")
        if _pattern(code):
            raise ReinsError(
                f"{name}: its number format {code} adds leading zeros, which cannot be read from this kind "
                "of file. Save it as .xlsx."
            )
    return {}


def _in_ods(book: ZipFile, sheet: str) -> dict[str, str]:
    """Each cell holds its text as shown, beside its value."""
    if not any(
        _ODS_FORMAT.search(book.read(part)) for part in {"content.xml", "styles.xml"} & {*book.namelist()}
    ):
        return {}
    cells: dict[str, str] = {}
    title, top = None, 1
    for event, element in iterparse(book.open("content.xml"), ("start", "end")):
        if event == "start" and element.tag == f"{_TABLE}table":
            title = element.get(f"{_TABLE}name")
        elif event == "end" and element.tag == f"{_TABLE}table-row":
            if title == sheet:
                rows = range(top, top := top + int(element.get(f"{_TABLE}number-rows-repeated", 1)))
                cells |= {f"{column}{n}": pattern for column, pattern in _in_row(element) for n in rows}
            element.clear()
    return cells


def _in_row(row: Element) -> Iterator[tuple[str, str]]:
    left = 0
    for cell in row:
        columns = range(left, left := left + int(cell.get(f"{_TABLE}number-columns-repeated", 1)))
        shown = "".join(text for line in cell.iterfind("{*}p") for text in line.itertext())
        if cell.get(f"{_OFFICE}value-type") == "float" and _PADDED.fullmatch(shown):
            yield from ((letter(index), re.sub(r"\d", "0", shown)) for index in columns)


def _in_xlsx(book: ZipFile, sheet: str) -> dict[str, str]:
    styles = fromstring(book.read("xl/styles.xml"))
    codes = {
        each.get("numFmtId"): _pattern(each.get("formatCode", "")) for each in styles.iterfind("{*}numFmts/*")
    }
    patterns = {
        str(index): code
        for index, style in enumerate(styles.iterfind("{*}cellXfs/*"))
        if (code := codes.get(style.get("numFmtId")))
    }
    if not patterns:
        return {}
    cells: dict[str, str] = {}
    for _, element in iterparse(book.open(_part(book, sheet))):
        if element.tag.endswith("}row"):
            cells |= {c.get("r", ""): patterns[c.attrib["s"]] for c in element if c.get("s") in patterns}
            element.clear()
    return cells


def padded(number: int, pattern: str) -> str:
    """Digits fill the pattern's zeros from the right, and any left over go before the first."""
    digits, first = list(str(number).zfill(pattern.count("0"))), pattern.index("0")
    shown = [digits.pop() if mark == "0" else mark for mark in reversed(pattern[first:])]
    return pattern[:first] + "".join(digits + shown[::-1])


def _part(book: ZipFile, sheet: str) -> str:
    sheets = fromstring(book.read("xl/workbook.xml")).iterfind("{*}sheets/*")
    entry = next(each for each in sheets if each.get("name") == sheet)
    link = next(value for name, value in entry.items() if name.endswith("}id"))
    links = fromstring(book.read("xl/_rels/workbook.xml.rels"))
    target = next(each.attrib["Target"] for each in links if each.get("Id") == link)
    return target[1:] if target.startswith("/") else f"xl/{target}"
