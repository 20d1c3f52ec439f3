"""Kitchen arithmetic: a small project to write tests for."""


def to_celsius(fahrenheit: float) -> int:
    return round((fahrenheit - 32) * 5 / 9)


def plural(count: int, word: str) -> str:
    if count == 1:
        return f"1 {word}"
    return f"{count} {word}s"


def portions(grams: int, each: int) -> int:
    if each <= 0:
        raise ValueError("a portion must weigh something")
    return grams // each


def lacking(recipe: list[str], shelf: list[str]) -> list[str]:
    return sorted(set(recipe) - set(shelf))


class Jar:
    def __init__(self, grams: int) -> None:
        self.grams = grams

    def take(self, grams: int) -> int:
        taken = min(grams, self.grams)
        self.grams -= taken
        return taken
