"""A clean table, whatever its levels are called, is read back cell for cell or raises a question."""

import csv
import io

import numpy as np
import pytest

from engine.data.reading.options import Ambiguous

NAMES = {
    "case": "AA|Aa|aa|TRUE|True|ß|SS",
    "missing": "NA|null|None|N/A|nan|NaN|.|-|?|missing|EU|wt|none",
    "totals": "Total|Total knee|Average|Mean|SD|All|Both|Sum|N|Max|Subtotal",
    "codes": "01|06|1|250.0|250.00|038.9|1E5|2e3|(1)|(2)|3-|3+|1234567890123456789",
    "notes": "Source: field|* star|# 1|Note.|end of term|created|a long remark of many words|---|(none)|%",
    "marks": 'a,b|a;b|5" pot|"|it\'s|Łódź|東京|<5|5-9|10-14|May|Sun|g|y|x',
}
POOLS = [names.split("|") for names in NAMES.values()]


NUMERALS = {"1", "250.0", "250.00", "1E5", "2e3", "(1)", "(2)", "3-"}
GAPS = {"NA", "null", "None", "N/A", "nan", "NaN", ".", "-", "?", "missing"}


def are_numbers(levels):
    """Nothing could tell such levels from a column of numbers with gaps, so they are not drawn."""
    return bool(levels & NUMERALS) and levels <= NUMERALS | GAPS and not levels >= {"250.0", "250.00"}


def random_table(rng):
    """Column names and their cells."""
    rows = int(rng.choice([3, 5, 12, 40, 250]))
    table = {"y": [str(count) for count in rng.negative_binomial(1, rng.choice([0.1, 0.6]), rows)]}
    if rng.random() < 0.5:
        table["x"] = [f"{value:.15g}" for value in rng.normal(0, 50, rows).round(2) + 0.0]
    for name in ("g", "h")[: rng.integers(1, 3)]:
        while name not in table or are_numbers(set(table[name])):
            pool = POOLS[rng.integers(len(POOLS))] if rng.random() < 0.6 else np.concatenate(POOLS)
            table[name] = rng.choice(rng.choice(pool, rng.integers(2, 6), replace=False), rows).tolist()
    return {name: table[name] for name in rng.permutation(list(table)).tolist()}


@pytest.mark.parametrize("seed", range(4))
def test_a_clean_table_is_read_back_or_asked_about(read, shown, seed):
    rng, unasked = np.random.default_rng(seed), 0
    for _ in range(100):
        table, text = random_table(rng), io.StringIO()
        writer = csv.writer(text, delimiter=rng.choice(list(",;\t")), quoting=int(rng.choice([0, 1])))
        writer.writerows([list(table), *zip(*table.values(), strict=True)])
        try:
            reading = read(text.getvalue())
        except Ambiguous:
            continue
        if any(column.bad_cells for column in reading.dataset.columns):
            continue  # mostly numerals: the other cells are flagged, and the user must decide
        # A column with an open question, too, is as typed.
        assert shown(reading) == table, repr(text.getvalue()[:200])
        unasked += not reading.doubts
    assert unasked > 30


def test_ordinary_tables_raise_no_question(read):
    rng = np.random.default_rng(0)
    for _ in range(100):
        rows = [
            f"P{at:03},{rng.choice(['north', 'south', 'None', ''])},2024-03-{rng.integers(1, 29):02},"
            f"{rng.normal(20, 5):.2f},{rng.poisson(rng.choice([0.5, 8]))}\n"
            for at in range(rng.integers(20, 80))
        ]
        reading = read("plot,side,day,depth,y\n" + "".join(rows))
        assert (reading.doubts, reading.dataset.notes, reading.dataset.n_rows) == ((), (), len(rows))
