"""Lags as people type them: 1, 2, 12 or 1-3, 12."""

import re

from engine.errors import InputError

MAX_LAGS = 100
_ITEM = re.compile(r"(\d{1,7})(?:-(\d{1,7}))?")


def parse_lags(text: str) -> tuple[int, ...]:
    lags: set[int] = set()
    for item in re.findall(r"[^\s,;]+", re.sub(r"\s*[-–:]\s*", "-", text)):
        found = _ITEM.fullmatch(item)
        if not found or not 1 <= int(found[1]) <= int(found[2] or found[1]):
            raise InputError(f"Lags are whole numbers from 1, such as 1, 2, 12 or 1-3; “{item}” is not.")
        lags.update(range(int(found[1]), int(found[2] or found[1]) + 1)[: MAX_LAGS + 1])
        if len(lags) > MAX_LAGS:
            raise InputError(f"A model can have at most {MAX_LAGS} lags.")
    return tuple(sorted(lags))


def spell_lags(lags: tuple[int, ...]) -> str:
    return ", ".join(map(str, sorted(set(lags))))
