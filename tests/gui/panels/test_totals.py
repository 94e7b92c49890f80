import numpy as np
import pandas as pd
import pytest

from engine.spec import DEFAULT_MODELS
from gui.panels.model.model_picker import ModelPicker
from gui.panels.model.options import OptionGroup
from gui.widgets import prompts


@pytest.fixture
def trays(window, tmp_path, settle, respec):
    rng = np.random.default_rng(0)
    sown, x = rng.integers(4, 15, 200), rng.normal(size=200).round(2)
    table = {"grown": rng.binomial(sown, 1 / (1 + np.exp(-0.5 - x))), "sown": sown, "x": x}
    pd.DataFrame(table).to_csv(path := tmp_path / "trays.csv", index=False)
    window.commands.open(path)
    settle(window)
    respec(window, formula="grown ~ x")
    settle(window)
    return window


def part(window, kind):
    return next(own for own in window.bench.model.parts if isinstance(own, kind))


def shown(window):
    return {
        name
        for name, box in part(window, ModelPicker).boxes.items()
        if not box.isHidden() and "-" not in name
    }


def test_a_right_click_on_the_outcome_gives_it_a_total_and_the_picker_follows(trays, settle):
    box = trays.bench.model.parts[0].boxes[0]
    assert shown(trays) == {"poisson", "nb2", "nb1", "genpois", "cmp"}
    box.setCurrentRow(0)
    next(item for item in box.menu().actions() if item.text() == "Count it out of sown").trigger()
    settle(trays)
    assert box.item(0).text() == "grown (out of sown)"
    assert shown(trays) == {"binomial", "betabinomial"}
    assert trays.workspace.runner.run.models == ("binomial", "betabinomial", "zi-binomial", "zi-betabinomial")
    part(trays, ModelPicker).boxes["zi-binomial"].click()
    assert trays.workspace.spec.models == ("binomial", "betabinomial", "zi-betabinomial")
    box.setCurrentRow(0)
    next(item for item in box.menu().actions() if item.text() == "Count it without a total").trigger()
    assert (trays.workspace.spec.out_of, trays.workspace.spec.models) == (None, DEFAULT_MODELS)


@pytest.mark.parametrize("typed", [20, None])
def test_the_folded_option_takes_a_number(trays, monkeypatch, typed):
    monkeypatch.setattr(prompts, "whole_number", lambda *_: typed)
    combo = part(trays, OptionGroup).inputs["out_of"]
    combo.setCurrentIndex(place := combo.findText("A number…"))
    combo.activated.emit(place)
    assert (trays.workspace.spec.out_of, combo.currentText()) == (typed, str(typed))
