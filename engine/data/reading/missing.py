"""The ways in which people and programs write that a value is missing."""

ERRORS = {
    *("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!", "#ERROR!"),
    *("#NV", "#WERT!", "#BEZUG!", "#ZAHL!", "#VALEUR!", "#NOM?", "#NOMBRE!", "#N/D", "#¡DIV/0!", "#¡VALOR!"),
}
DASHES = frozenset({"-", "--", "---", "–", "—", "−"})
ZERO_LIKE = DASHES | {"None"}
"""Missing in some files, and zero in others."""
USUAL = frozenset(
    {"NA", "N/A", "#N/A", "n/a", "N/a", "NaN", "nan", "NaT", "<NA>", "NULL", "null", r"\N", "."}
)
MISSING_LEVELS = USUAL | ERRORS | {"?", "..", "n.a.", "N.A."}
"""Among categories these may be missing, or may be names: NA is North America, and null a genotype."""
_AMONG_VALUES = {text.casefold() for text in MISSING_LEVELS} | {
    *("...", "…", ":", "n.a", "missing", "(null)"),
    *(f".{letter}" for letter in "abcdefghijklmnopqrstuvwxyz"),  # Stata's and SAS's extended missing values
}


def is_missing_value(text: str) -> bool:
    """Among numbers or dates. Python writes “None”, but a typed “none” may well mean zero."""
    return text.casefold() in _AMONG_VALUES or text in ZERO_LIKE
