import json

import numpy as np
import pandas as pd
import pytest

from engine.analyses.examples import EXAMPLES
from engine.analyses.questions.asking import open_questions
from engine.analyses.questions.missing_codes import codes_apart
from engine.analyses.regression.spec import RegressionSpec
from engine.analyses.validation.spec import ValidationSpec
from engine.cli.app import run_command
from engine.data.editing.applying import apply_edits
from engine.data.editing.edits import ComputeColumn, FilterRows
from engine.data.tally import Tally
from engine.options import Spec
from engine.progress import Progress
from engine.project.migration import migrated_spec
from tests.benchmarks import questions as designs
from tests.benchmarks.questions import counts, table

AGES = list(range(18, 81))
DAYS = np.arange("2023-01-01", "2024-01-01", dtype="datetime64[D]")


def questions(data, spec=RegressionSpec, **options):
    return open_questions(data, spec(**options), Progress())


@pytest.fixture
def rng():
    return np.random.default_rng(4)


@pytest.fixture
def countwise(capsys, tmp_path):
    def run(command, columns, *arguments):
        pd.DataFrame(columns).to_csv(tmp_path / "study.csv", index=False)
        status = run_command([command, str(tmp_path / "study.csv"), *map(str, arguments), "--json", "-"])
        printed, complaint = capsys.readouterr()
        return json.loads(printed) if status == 0 else (status, complaint)

    return run


@pytest.mark.parametrize("design", designs.CLEAN)
def test_a_clean_study_gets_no_question(design):
    assert [seed for seed in range(25) if designs.asked(design, seed)] == []


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.title)
def test_the_examples_get_no_question(example):
    assert open_questions(example.load(), example.spec, Progress()) == []


@pytest.mark.parametrize("kind", [RegressionSpec, ValidationSpec])
@pytest.mark.parametrize("design", designs.DOUBTFUL)
def test_every_answer_settles_its_question(design, kind):
    data, options = design(np.random.default_rng(0))
    (question,) = questions(data, kind, **options)
    assert question.column in question.text
    assert len(question.answers) == 2
    for answer in question.answers:
        assert answer.option in str(question)
        if isinstance(answer.change, Spec):
            assert open_questions(data, answer.change, Progress()) == []
        else:
            assert questions(apply_edits(data, answer.change), kind, **options) == []
    assert questions(data, kind, as_given=True, **options) == []


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        ([18, 60, 999], [999]),
        ([0, 1, 99], [99]),
        ([*AGES, -99, 9999], [-99, 9999]),
        ([*AGES, *[98, 99] * 3], [98, 99]),
        ([*AGES, -1, -1, -1], [-1]),
        ([*range(100), 999, 999], [999]),
        ([*range(0, 90_000, 500), -99], [-99]),
        ([*[1, 2, 3, 4, 5] * 20, 9, 9, 9], [9]),
        ([*np.linspace(-20, 30, 80), -999.9], [-999.9]),
        ([*range(18, 100)], []),
        ([-99, -60, 80], []),
        ([99, 99], []),
        ([-1, 0, 1] * 30, []),
        ([0, 1, 3, 9] * 30, []),
        ([0, 33, 66, 99] * 30, []),
        ([*AGES, 500], []),
    ],
)
def test_only_codes_that_stand_apart_are_doubted(values, codes):
    assert codes_apart(Tally.of(np.array(values, float))) == codes


def test_a_code_in_rows_that_the_filter_leaves_out_is_not_asked_about(rng):
    data, options = designs.missing_code(rng)
    assert questions(apply_edits(data, [FilterRows("age >= 18 and age < 90")]), **options) == []


def test_a_negative_count_cannot_be_kept(rng):
    (question,) = questions(table(y=np.r_[rng.poisson(2, 50), -99]), formula="y ~ 1")
    assert [answer.option for answer in question.answers] == ["--missing y=-99"]
    assert "−99 in row 52" in question.text


def test_names_decide_a_scale_where_the_counts_cannot(rng):
    values = rng.uniform(1, 1.3, 30).round(2)
    data = table(y=rng.poisson(1, 30), logArea=values, person_years=values, e=values)
    assert "Its name" in questions(data, formula="y ~ 1", exposure="logArea")[0].text
    assert "Its name" in questions(data, formula="y ~ 1", offset="person_years")[0].text
    for name in ("logArea", "e"):
        assert questions(data, formula="y ~ 1", offset=name) == []
    computed = apply_edits(data, [ComputeColumn("z", "log(person_years + 1)")])
    assert len(questions(computed, formula="y ~ 1", exposure="z")) == 1


def test_codes_are_recoded_in_both_parts_and_in_interactions(rng):
    code, x = rng.integers(4, size=600), rng.normal(size=600)
    data = table(y=counts(rng, np.array([0.2, 1.4, 0.3, 1])[code]), code=code, x=x)
    (question,) = questions(data, formula="y ~ code * x | code")
    assert question.answers[0].change.formula == "y ~ C(code) + x + C(code):x | C(code)"
    assert questions(data, formula="y ~ code + I(code**2)") == []


def test_all_the_open_questions_are_given_at_once(countwise, rng):
    years = rng.integers(1, 6, 200)
    columns = {"y": rng.poisson(years), "years": years, "age": np.r_[rng.choice(AGES, 197), [-99] * 3]}
    for command in ("fit", "validate"):
        status, message = countwise(command, columns, "y ~ age", "--offset", "years")
        assert status == 2
        assert "--missing age=-99" in message
        assert "--exposure years" in message


def test_an_answer_is_saved_with_the_project(countwise, rng, tmp_path, capsys):
    columns = {"y": rng.poisson(2, 100), "age": np.r_[rng.choice(AGES, 96), -99, -99, 999, 999]}
    for answer, n in ((["--missing", "Age=-99,999"], 96), (["--as-given"], 100)):
        project = tmp_path / "saved.countwise"
        assert countwise("fit", columns, "y ~ age", *answer, "--save", project)["n"] == n
        assert run_command(["run", str(project), "--json", "-"]) == 0
        assert json.loads(capsys.readouterr().out)["analyses"][0]["n"] == n


def test_a_project_in_format_1_is_never_asked():
    assert migrated_spec({"type": "regression", "formula": "y ~ age"}, 1)["as_given"]


@pytest.mark.parametrize(
    "times",
    [
        DAYS.astype(str),
        np.char.replace(DAYS.astype(str), "-", "").astype(int),
        np.arange(365) + 1,
        np.arange(365) // 12 * 100 + np.arange(365) % 12 + 199001,
    ],
    ids=["dates", "coded days", "numbers", "coded months"],
)
def test_filled_zeros_give_the_results_of_the_whole_series(countwise, rng, times, tmp_path, capsys):
    y = np.r_[1, rng.poisson(0.8, 363), 1]
    whole = pd.DataFrame({"t": times, "y": y, "beds": 40})
    options = ("y ~ 1", "--time", "t", "--lags", 1, "--trend", "--exposure", "beds", "--models", "poisson")
    assert "--fill-zeros" in countwise("fit", whole[y > 0], *options)[1]
    project = tmp_path / "filled.countwise"
    filled = countwise("fit", whole[y > 0], *options, "--fill-zeros", "--save", project)
    expected = countwise("fit", whole, *options)["models"][0]["loglik"]
    assert filled["models"][0]["loglik"] == pytest.approx(expected)
    run_command(["run", str(project), "--json", "-"])
    assert json.loads(capsys.readouterr().out)["analyses"][0]["models"][0]["loglik"] == pytest.approx(
        expected
    )


def test_zeros_are_filled_within_each_series_with_what_the_calendar_implies(countwise, rng):
    y = np.concatenate([np.r_[1, rng.poisson(mean, 363), 1] for mean in (0.5, 1.2)])
    whole = pd.DataFrame({"day": np.tile(DAYS, 2), "town": np.repeat(["a", "b"], 365), "y": y})
    whole["weekday"] = whole.day.dt.day_name()
    options = ("y ~ town + weekday", "--time", "day", "--series", "town", "--models", "poisson")
    filled = countwise("fit", whole[y > 0], *options, "--fill-zeros")
    assert filled["models"][0]["loglik"] == pytest.approx(
        countwise("fit", whole, *options)["models"][0]["loglik"]
    )


def test_zeros_are_not_filled_where_a_predictor_would_have_to_be_guessed(countwise, rng):
    y = rng.poisson(0.8, 365)
    columns = pd.DataFrame({"day": DAYS, "y": y, "rain": rng.normal(size=365)})[y > 0]
    _, message = countwise("fit", columns, "y ~ rain", "--time", "day")
    assert "need values of “rain”" in message
    assert "--fill-zeros" not in message
    assert countwise("fit", columns, "y ~ rain", "--time", "day", "--fill-zeros")[0] == 2
    assert countwise("fit", columns, "y ~ rain", "--time", "day", "--models", "zt-poisson")["n"] == len(
        columns
    )


def test_one_kind_of_weight_is_given_once(countwise, rng):
    columns = {"y": rng.poisson(2, 60), "w": rng.integers(300, 900, 60)}
    assert "--sampling-weights w" in countwise("fit", columns, "y ~ 1", "--weights", "w")[1]
    assert countwise("fit", columns, "y ~ 1", "--frequency-weights", "w")["n"] == columns["w"].sum()
    assert countwise("fit", columns, "y ~ 1", "--sampling-weights", "w")["n"] == 60
    assert countwise("fit", columns, "y ~ 1", "--weights", "w", "--sampling-weights", "w")[0] == 2


@pytest.mark.parametrize(
    "values", [[0, 1, 2, 3, 5, 9], [0, 0.5, 1.25, 2, 3.5, 8]], ids=["counts", "measures"]
)
def test_distributions_of_a_frequency_table_are_those_of_its_rows(countwise, rng, values):
    tally = pd.DataFrame({"v": values * 2, "g": np.repeat(["a", "b"], 6), "freq": rng.integers(0, 40, 12)})
    tally.loc[[0, 6], "freq"] = 2, 0
    options = ("v", "--by", "g", "--holdout", 0.25, "--bootstrap", 3)
    tallied = countwise("distributions", tally, *options, "--weights", "freq")
    assert tallied == countwise("distributions", tally.loc[tally.index.repeat(tally.freq)], *options)
