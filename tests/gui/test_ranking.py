import numpy as np
from PySide6.QtWidgets import QAbstractButton


def test_a_button_under_checks_ranks_the_sites_and_can_be_undone(window, settle, respec, qtbot, tmp_path):
    rng = np.random.default_rng(0)
    rows = (f"S{site},{y}" for site, y in enumerate(rng.poisson(rng.gamma(2, 4, 80))))
    (path := tmp_path / "sites.csv").write_text("\n".join(["site,crashes", *rows]))
    window.commands.open(path)
    settle(window)
    respec(window, formula="crashes ~ 1", models=("nb2",))
    settle(window)
    window.bench.results.show_section("checks")
    settle(window)
    next(own for own in window.findChildren(QAbstractButton) if own.text() == "Rank site by excess").click()
    qtbot.waitUntil(lambda: window.bench.results.key == "groups")
    assert window.workspace.spec.rank == "site"
    window.workspace.undo()
    settle(window)
    assert window.workspace.spec.rank is None
