"""What a column's name says about it."""

import re

from engine.data.dataset import Column

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")


def has_word(column: Column, pattern: str) -> bool:
    """Whether whole words of the name match, in any letter case. “logPop”, “log_pop” and “Log pop” are alike.

    A computed column's expression counts as part of its name.
    """
    text = f"{column.name} {column.label}" if column.label.startswith("= ") else column.name
    return bool(re.search(rf"\b(?:{pattern})\b", " ".join(_WORD.findall(text)).lower()))
