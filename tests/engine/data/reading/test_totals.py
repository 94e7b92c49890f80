import numpy as np
import pytest

from engine.data.reading.options import Ambiguous

NORTH, SOUTH = "north,a,3\nnorth,b,5\n", "south,a,2\nsouth,b,7\n"
HEADER = "region,site,y\n"


@pytest.mark.parametrize(
    "rows",
    [
        NORTH + SOUTH + "Total,,17\n",
        NORTH + SOUTH + "Total,,99\n",
        NORTH + SOUTH + ",,17\n",
        NORTH + SOUTH + "All regions,,17\n",
        NORTH + SOUTH + "Total,,17\nMean,,4.25\n",
        NORTH + SOUTH + "\nMean,,4.25\nSD,,2.2\nN,,4\n",
        NORTH + SOUTH + "Total,,17\nMin,,2\nMax,,7\n",
        NORTH + SOUTH + ",Average,4.25\n",
        "Total,,17\n" + NORTH + SOUTH,
        NORTH + "north Total,,8\n" + SOUTH + "south Total,,9\nGrand Total,,17\n",
        NORTH + "north,Subtotal,8\n" + SOUTH + "south,Subtotal,9\n",
        "north,All,8\n" + NORTH + "south,All,9\n" + SOUTH,
        NORTH + SOUTH + "north,Total,8\nsouth,Total,9\n",
        NORTH + "north,,8\n" + SOUTH + "south,,9\nTotal,,17\n",
    ],
)
def test_totals_are_not_observations(read, rows):
    data = read(HEADER + rows, totals="drop").dataset
    assert data.column("y").values.tolist() == [3, 5, 2, 7]
    assert data.column("y").kind == "count"
    assert data.column("region").levels == ("north", "south")
    assert "Left out as totals" in data.notes[0]


def test_only_a_last_total_that_adds_up_and_stands_apart_goes_unasked(read):
    content = HEADER + NORTH + SOUTH + "Total,,17\n"
    assert (read(content).dataset.n_rows, read(content, totals="keep").dataset.n_rows) == (4, 5)
    for last in ("Total,a,17", "Total,,18", "Sum,,17", ",,17"):
        with pytest.raises(Ambiguous, match="row 6"):
            read(HEADER + NORTH + SOUTH + last)


def test_a_label_among_numbers_leaves_no_bad_cell(read):
    year = read("year,y\n2020,1\n2021,2\n2022,14\nTotal,17\n").dataset.column("year")
    assert (year.values.tolist(), year.bad_cells) == ([2020, 2021, 2022], {})


@pytest.mark.parametrize(
    "content",
    [
        "firm,year,y\nShell,2020,3\nTotal Energies,2020,5\nEni,2020,2\nBP,2020,9\n",
        "rating,year,y\nGood,2020,3\nAverage,2020,5\nPoor,2020,2\nAverage,2020,9\n",
        "state,year,y\nND,2020,3\nNE,2020,5\nMN,2020,2\nSD,2020,9\n",
        "site,year,y\na,2020,1\nb,2020,1\nc,2020,1\nd,2020,3\n",
        "x,y\n1,1\n1,1\n1,1\n3,3\n",
        "dose,y\n1,5\n2,3\n3,1\n6,\n",
        "side,y\nLeft,1\nRight,1\nBoth,2\nLeft,0\n",
        "leukaemia,y,age\nAML,1,30\nCML,2,40\nALL,3,12\nAML,0,50\n",
        "procedure,y\nResurfacing,10\nGraft,3\nTotal knee,14\nArthroscopy,20\n",
    ],
)
def test_observations_that_only_look_like_totals_are_kept(read, content):
    assert read(content).dataset.n_rows == 4


def test_sparse_counts_do_not_add_up_by_chance(read):
    rng = np.random.default_rng(0)
    for _ in range(20):
        groups = rng.choice(["a", "b", "All", ""], 14, p=[0.4, 0.4, 0.1, 0.1])
        rows = [f"{group},{','.join(map(str, rng.poisson(0.4, 40)))}\n" for group in groups]
        assert read("g," + ",".join(f"s{at}" for at in range(40)) + "\n" + "".join(rows)).dataset.n_rows == 14


def test_a_lone_total_that_does_not_add_up_is_asked_about(read):
    content = HEADER + NORTH + "Total,c,40\n" + SOUTH
    with pytest.raises(Ambiguous, match=r"(?s)row 4:.* --totals"):
        read(content)
    assert read(content, totals="keep").dataset.n_rows == 5
    assert read(content, totals="drop").dataset.row_numbers.tolist() == [2, 3, 5, 6]


@pytest.mark.parametrize(
    "content",
    [
        "firm,spills,staff\nBP,3,100\nShell,4,130\nEni,8,90\nTotal,2,70\n",
        "rating,y\nPoor,10\nGood,20\nFair,12\nAverage,15\n",
        "side,y\nLeft,11\nRight,1\nLeft,0\nBoth,12\n",
        "y\n9\n14\n17\n12\n15\n67\n",
    ],
)
def test_a_last_row_that_may_be_either_is_asked_about(read, content):
    last = content.count("\n")
    with pytest.raises(Ambiguous, match=f"(?s)row {last}:.* --totals"):
        read(content)
    assert read(content, totals="keep").dataset.row_numbers[-1] == last
    assert read(content, totals="drop").dataset.row_numbers[-1] == last - 1


def test_an_unlabelled_sum_beside_a_mean_is_a_total(read):
    rng = np.random.default_rng(1)
    y, x = rng.poisson(4, 200), rng.normal(size=200)
    rows = "".join(f"s{at},{y[at]},{x[at]}\n" for at in range(200))
    assert (
        read(f"site,y,x\n{rows},{y.sum()},{x.mean()}\n", totals="drop").dataset.column("y").values.tolist()
        == y.tolist()
    )


def test_clean_tables_of_small_counts_lose_no_row(read):
    rng = np.random.default_rng(2)
    for _ in range(150):
        counts = rng.negative_binomial(0.5, 0.5, (rng.integers(4, 12), 2))
        content = "a,b\n" + "".join(f"{a},{b}\n" for a, b in counts)
        assert read(content).dataset.n_rows == len(counts)


def test_margins_in_any_order_are_asked_about(read):
    content = "sex,site,y\nAll,a,9\nAll,b,14\nmen,a,4\nmen,b,6\nwomen,a,5\nwomen,b,8\n"
    with pytest.raises(Ambiguous, match="rows 2 and 3"):
        read(content)


def test_a_common_level_among_many_zeros_is_no_subtotal(read):
    rows = "Some,1\nNone,1\nAll,2\n" + ("All,0\n" * 9 + "All,1\n") * 12
    assert read("g,y\n" + rows).dataset.n_rows == 123
