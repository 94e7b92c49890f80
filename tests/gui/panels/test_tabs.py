from PySide6.QtCore import QPoint


def places(window):
    tabs = window.bench.results.tabs
    shown = (key for key in tabs.titles if tabs.buttons[key].isVisible())
    return {key: (tabs.buttons[key].mapTo(window, QPoint()), tabs.buttons[key].size()) for key in shown}


def test_no_tab_moves_as_others_arrive_or_are_chosen(window, tmp_path, respec, settle):
    rows = (f"{(7 * day + site * day**2) % 9},{day},s{site}" for site in range(6) for day in range(1, 21))
    (path := tmp_path / "sites.csv").write_text("\n".join(["y,day,site", *rows]))
    window.commands.open(path)
    settle(window)
    tabs, seen = window.bench.results.tabs, places(window)
    for change in (
        {"formula": "y ~ day", "models": ("poisson",), "as_given": True},
        {"formula": "y ~ day + (1 | site)"},
        {"time": "day", "series": "site", "holdout_last": 2},
    ):
        respec(window, **change)
        settle(window)
        assert seen.items() <= places(window).items()
        seen = places(window)
    assert {"groups", "time", "forecast"} < seen.keys() == tabs.titles.keys()
    assert len({corner.y() for corner, _ in seen.values()}) == 1
    tabs.buttons["groups"].click()
    settle(window)
    assert places(window) == seen


def test_a_narrow_window_lists_the_last_tabs_and_shows_the_chosen_one(fitted, settle, qtbot):
    tabs = fitted.bench.results.tabs
    fitted.resize(1160, 700)
    qtbot.waitUntil(tabs.more.isVisible)
    assert not tabs.buttons["code"].isVisible()
    tabs.more.menu().aboutToShow.emit()
    tabs.more.menu().actions()[-1].trigger()
    settle(fitted)
    assert fitted.bench.results.key == "code"
    assert tabs.buttons["code"].isVisible()
    assert tabs.buttons["code"].geometry().right() < tabs.more.x()
