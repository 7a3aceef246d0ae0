"""What can be told from a word's characters alone."""

import unicodedata
from collections.abc import Sequence

from leastwise import budget
from leastwise.tables.cells import WORDS_AT_A_TIME, each

_UNSEEN = {0: None, 0x200B: None, 0xA0: " "}
_ONES = bytes.maketrans(b"23456789", b"1" * 8)


def tidy(word: str) -> str:
    """The word without what no reader sees."""
    if not word.isascii() or "\0" in word:
        word = unicodedata.normalize("NFC", word).translate(_UNSEEN)
    return word.strip()


def tidied(words: Sequence[str]) -> list[str]:
    text = "".join(words)
    return each(str.strip if text.isascii() and "\0" not in text else tidy, words)


def shapes_of(words: Sequence[str]) -> list[str]:
    """Tidy words with every digit but 0 made a 1. A column has few shapes, and a pattern need see each only once."""
    shapes: list[str] = []
    for start in range(0, len(words), WORDS_AT_A_TIME):
        budget.checkpoint()
        text = "\0".join(words[start : start + WORDS_AT_A_TIME]).encode(errors="surrogatepass")
        shapes += text.translate(_ONES).decode(errors="surrogatepass").split("\0")
    return shapes
