"""A JSON catalog, flat or nested, with i18next's plural keys: what a target lacks of its source."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from reins import ReinsError

from .languages import plural_categories
from .messages import Message, Translation, language_of

_Finder = Callable[[Message], list[str] | None]


class JsonCatalog:
    """The target need not exist yet."""

    def __init__(self, path: Path, source: Path) -> None:
        self.path = path
        self.locale = language_of(path, path.stem, path.parent.name)
        self.source_locale = language_of(source, source.stem, source.parent.name, "en")
        self._source = _read(source)
        self._target = _read(path) if path.exists() else {}
        self._categories = plural_categories(self.locale)

    def messages(self) -> Iterator[Message]:
        found: list[Message] = []
        self._merged(self._source, self._target, (), found.append)
        return iter(found)

    def filled(self, translations: dict[str, Translation]) -> str:
        """JSON cannot mark a draft, so what is unfinished stays out and the program falls back."""

        def finished(message: Message) -> list[str] | None:
            translation = translations.get(message.entry)
            return (
                translation.forms
                if translation and translation.finished and translation.fits(message)
                else None
            )

        merged = self._merged(self._source, self._target, (), finished) or {}
        return json.dumps(merged, ensure_ascii=False, indent=2) + "\n"

    def _merged(self, source: Any, target: Any, path: tuple[str, ...], find: _Finder) -> Any:
        """The target, with each gap filled that `find` can fill."""
        match source, target:
            case dict(), dict() | None:
                return self._merged_keys(source, target or {}, path, find) or target
            case list(), None | []:
                parts = [self._merged(part, None, (*path, str(n)), find) for n, part in enumerate(source)]
                return target if None in parts else parts  # a gap would move the rest up
            case str(), None | "" if source.strip():
                forms = find(Message(json.dumps(path), source, note=".".join(path)))
                return forms[0] if forms else target
        return source if target is None else target

    def _merged_keys(
        self, source: dict[str, Any], target: dict[str, Any], path: tuple[str, ...], find: _Finder
    ) -> dict[str, Any]:
        merged = dict(target)
        for key, value in source.items():
            stem, _, category = key.rpartition("_")
            one, other = source.get(f"{stem}_one"), source.get(f"{stem}_other")
            if (
                category in ("one", "two", "few", "many", "other")
                and isinstance(one, str)
                and isinstance(other, str)
            ):
                keys = [f"{stem}_{name}" for name in self._categories]
                if category == "other" and not all(map(target.get, keys)):
                    counts = [taken[:4] for taken in self._categories.values()]
                    forms = find(
                        Message(json.dumps((*path, key)), one, other, counts, ".".join((*path, stem)))
                    )
                    merged |= {
                        name: target.get(name) or form for name, form in zip(keys, forms or (), strict=False)
                    }
            elif (filled := self._merged(value, merged.get(key), (*path, key), find)) is not None:
                merged[key] = filled
        return merged


def _read(path: Path) -> dict[str, Any]:
    try:
        catalog = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise ReinsError(f"{path} cannot be read as JSON: {error}. Mend it and try again.") from error
    if not isinstance(catalog, dict):
        raise ReinsError(f"{path} is not a catalog. Give a JSON object that maps keys to messages.")
    return catalog
