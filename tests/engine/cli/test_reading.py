import argparse
import json
from dataclasses import replace

import pytest

from engine.cli.app import run_command
from engine.cli.reading import add_reading_options, reading_options
from engine.data.reading.options import ReadOptions
from engine.progress import Progress
from engine.project.storage import load_project

LEVELS = [("aa", "5-9"), ("Aa", "10-14"), ("aa", "10-14"), ("b", "5-9")]


def parse(line):
    parser = argparse.ArgumentParser()
    add_reading_options(parser)
    return reading_options(parser.parse_args(line.split()))


def test_everything_is_left_to_the_reader_by_default():
    assert parse("") == ReadOptions()


def test_every_option():
    line = "--sheet S --header-row 0 --separator tab --decimal comma --encoding cp1250 --date-order mdy"
    options = parse(f"{line} --totals drop --na level --dash zero --keep-case --case Site=merge")
    assert replace(options, answers=()) == ReadOptions("S", 0, "\t", ",", "cp1250")
    topics = ("date-order", "totals", "na", "dash", "case")
    assert [options.answer(topic, "g") for topic in topics] == ["mdy", "drop", "level", "zero", "keep"]
    assert options.answer("case", "site") == "merge"


@pytest.fixture
def fit(tmp_path, capsys):
    path = tmp_path / "counts.csv"
    rows = [f"{g},{size},0{at}/04/2024,{at}\n" for at, (g, size) in enumerate(LEVELS * 2, 1)]
    path.write_text("g,size,day,y\n" + "".join(rows))

    def fit(formula, *more):
        status = run_command(
            ["fit", str(path), formula, "--models", "poisson", "--json", "-", *map(str, more)]
        )
        out, err = capsys.readouterr()
        return err if status else [own["term"] for own in json.loads(out)["models"][0]["coefficients"]]

    return fit


def test_a_question_waits_until_its_column_is_used(fit):
    assert fit("y ~ size") == ["Intercept", "size[10-14]"]
    assert "--case g=merge" in (message := fit("y ~ g"))
    assert "--date-order" not in message
    assert "--date-order day=dmy" in fit("y ~ 1", "--time", "day")
    assert "--date-order day=dmy" in fit("y ~ 1", "--time", "day", "--fill-zeros")
    assert fit("y ~ g", "--case", "g=merge") == ["Intercept", "g[b]"]
    assert fit("y ~ g", "--keep-case") == fit("y ~ g", "--as-given") == ["Intercept", "g[aa]", "g[b]"]


def test_counting_by_a_column_uses_it(fit):
    assert "--case g=merge" in fit("count ~ 1", "--count-by", "g")
    assert "--date-order day=dmy" in fit("count ~ 1", "--count-by", "month(day)")


def test_a_waiting_question_is_kept_in_the_project(fit, tmp_path):
    fit("y ~ size", "--save", path := tmp_path / "a.countwise")
    source = load_project(path, Progress()).source
    assert [column.doubts for column in source.columns] == [("case",), (), ("date-order",), ()]


def test_levels_can_be_reordered(fit):
    assert fit("y ~ size", "--levels", "size=10-14,5-9") == ["Intercept", "size[5-9]"]


def test_an_output_that_links_to_itself_is_refused(fit, tmp_path):
    (tmp_path / "loop.html").symlink_to("loop.html")
    if not (tmp_path / "loop.html").is_symlink():
        pytest.skip("Wine makes no links, and does not say so")
    assert "leads back to itself" in fit("y ~ 1", "--html", tmp_path / "loop.html")


@pytest.mark.parametrize("line", ["--separator ;;", "--header-row -1", "--decimal x"])
def test_nonsense_is_refused(line, capsys):
    with pytest.raises(SystemExit):
        parse(line)
    assert line.split()[0] in capsys.readouterr().err.splitlines()[-1]
