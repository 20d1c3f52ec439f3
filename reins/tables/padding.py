"""The leading zeros that an xlsx number format adds: 123 shown as 00123 is the identifier 00123.

calamine reads values and not formats, so this looks them up, in the few workbooks that have such a format.
"""

import re
from typing import IO
from xml.etree.ElementTree import fromstring, iterparse
from zipfile import ZipFile, is_zipfile

_PADDING = re.compile(r"0[0 -]*0")  # such as 00000, or 000-0000


def padded_cells(file: IO[bytes], sheet: str) -> dict[str, str]:
    """The patterns of the sheet's zero-padded cells, by address."""
    if not is_zipfile(file):
        return {}
    with ZipFile(file) as book:
        if "xl/styles.xml" not in book.namelist():
            return {}
        styles = fromstring(book.read("xl/styles.xml"))
        codes = {
            each.get("numFmtId"): re.sub(r'[\\"]', "", each.get("formatCode", ""))
            for each in styles.iterfind("{*}numFmts/*")
        }
        patterns = {
            str(index): code
            for index, style in enumerate(styles.iterfind("{*}cellXfs/*"))
            if _PADDING.fullmatch(code := codes.get(style.get("numFmtId"), ""))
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
    """Digits fill the pattern's zeros from the right, and any left over go in front."""
    digits = list(str(number).zfill(pattern.count("0")))
    shown = [digits.pop() if mark == "0" else mark for mark in reversed(pattern)]
    return "".join(digits + shown[::-1])


def _part(book: ZipFile, sheet: str) -> str:
    sheets = fromstring(book.read("xl/workbook.xml")).iterfind("{*}sheets/*")
    entry = next(each for each in sheets if each.get("name") == sheet)
    link = next(value for name, value in entry.items() if name.endswith("}id"))
    links = fromstring(book.read("xl/_rels/workbook.xml.rels"))
    target = next(each.attrib["Target"] for each in links if each.get("Id") == link)
    return target[1:] if target.startswith("/") else f"xl/{target}"
