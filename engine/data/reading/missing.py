"""The ways in which people and programs write that a value is missing."""

_ERRORS = {
    *("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!", "#ERROR!"),
    *("#NV", "#WERT!", "#BEZUG!", "#ZAHL!", "#VALEUR!", "#NOM?", "#NOMBRE!", "#N/D", "#¡DIV/0!", "#¡VALOR!"),
}
DASHES = frozenset({"-", "--", "---", "–", "—", "−"})
NONE = "None"
UNMISTAKABLE = frozenset({"NA", "N/A", "n/a", "N/a", "NaN", "nan", "NaT", "<NA>", "NULL", "null", r"\N", "."})
"""Missing even among categories, where “Na”, “None” and “-” can be names."""

MISSING_LEVELS = UNMISTAKABLE | _ERRORS | {"?", "..", "n.a.", "N.A."}
_AMONG_VALUES = {text.casefold() for text in MISSING_LEVELS} | {
    *DASHES,
    *("...", "…", ":", "n.a", "missing", "(null)"),
    *(f".{letter}" for letter in "abcdefghijklmnopqrstuvwxyz"),  # Stata's and SAS's extended missing values
}


def is_missing_value(text: str) -> bool:
    """Among numbers or dates. Python writes “None”, but a typed “none” may well mean zero."""
    return text.casefold() in _AMONG_VALUES or text == NONE
