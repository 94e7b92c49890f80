"""Labels for the columns that a series derives from a labelled one."""

from collections.abc import Iterable

from engine.labels import Label, Labels, label_of, unit_of
from engine.timeseries.terms import TimeTerm


def past_of(column: str) -> str:
    """The name under which all the lags of the outcome count as one predictor."""
    return f"past {column}"


def derived_labels(terms: Iterable[TimeTerm]) -> Labels:
    labels = {}
    for term in terms:
        source, unit = label_of(term.source), unit_of(term.source)
        if term.role == "trend" and term.column.name.endswith(" (years)"):
            labels[term.column.name] = Label(term.column.name.removesuffix(" (years)"), "years")
        elif term.role == "lag" and (source != term.source or unit):
            labels[term.column.name] = Label(f"{source} (lag {term.lag})", unit)
        elif source != term.source:
            logged = f"log rate of {source}" if term.offsets else f"log of {source}"
            logged = f"log odds of {source}" if term.out_of else logged
            what = logged if term.role == "log lag" else f"zero {source}"
            labels[term.column.name] = Label(f"{what} (lag {term.lag})")
            labels[past_of(term.source)] = Label(past_of(source))
    return labels
