"""Every menu entry, as data: its words, its keys, what it does and when it can."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Protocol

from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QAction, QKeyEvent, QKeySequence
from PySide6.QtWidgets import QApplication, QMenu, QMenuBar

from engine.analyses.examples import EXAMPLES
from engine.analyses.regression.spec import RegressionSpec
from gui.commands import Commands
from gui.session.files import recent_files
from gui.theme import Theme, icon
from gui.widgets.basics import add_item, fill_on_opening, literal, tip
from gui.workspace import Workspace

if TYPE_CHECKING:
    from gui.workbench import Workbench

Key = QKeySequence.StandardKey
Rule = Callable[[Workspace], object]


class Window(Protocol):
    """What the menus need of the main window."""

    workspace: Workspace
    commands: Commands
    theme: Theme

    @property
    def bench(self) -> Workbench: ...
    def shows_panel(self, name: str) -> bool: ...
    def show_manual(self) -> None: ...
    def show_about(self) -> None: ...
    def close(self) -> bool: ...


def _always(workspace: Workspace) -> bool:
    return True


def _has_data(workspace: Workspace) -> bool:
    return workspace.state is not None


def _has_several(workspace: Workspace) -> bool:
    return workspace.state is not None and len(workspace.state.studies) > 1


def _can_report(workspace: Workspace) -> bool:
    return workspace.runner.ready and workspace.runner.run is not None and not workspace.runner.error


def _can_predict(workspace: Workspace) -> bool:
    return workspace.runner.fresh and isinstance(workspace.spec, RegressionSpec)


@dataclass(frozen=True)
class Action:
    key: str
    text: str
    do: Callable[[Window], object]
    shortcuts: tuple[str | Key, ...] = ()
    enabled: Rule = _has_data
    checked: Callable[[Window], bool] | None = None
    icon: str = ""
    waits: bool = True
    """Whether edits to the data that are still under way come first."""


@dataclass(frozen=True)
class Submenu:
    """Filled each time that it opens."""

    text: str
    fill: Callable[[Window, QMenu], None]


@dataclass(frozen=True)
class Keystroke:
    """Does what its keys do where the cursor is. macOS's own dialogs get those keys only through such an
    entry, which Qt recognises by its words.
    """

    text: str
    keys: Key


def _fill_recent(window: Window, menu: QMenu) -> None:
    for path in recent_files():
        add_item(menu, f"{path.name}  ({path.parent})", partial(window.commands.open, path))
    menu.addSeparator()
    add_item(menu, "Clear this list", window.workspace.files.forget_recent).setEnabled(bool(recent_files()))


def _fill_examples(window: Window, menu: QMenu) -> None:
    for example in EXAMPLES:
        add_item(menu, example.title, partial(window.commands.open_example, example))


def _fill_reshape(window: Window, menu: QMenu) -> None:
    if window.workspace.state:
        window.bench.shown_data().commands.fill_reshape_menu(menu)
    else:
        menu.addAction("Open some data first").setEnabled(False)


def _theme(name: str, text: str) -> Action:
    return Action(
        f"theme_{name}", text, lambda w: w.theme.choose(name), (), _always, lambda w: w.theme.choice == name
    )


def _panel(name: str, text: str, keys: str) -> Action:
    return Action(
        f"show_{name}", text, lambda w: w.bench.toggle(name), (keys,), checked=lambda w: w.shows_panel(name)
    )


# fmt: off
MENUS: dict[str, tuple[Action | Submenu | Keystroke | None, ...]] = {
    "&File": (
        Action("open", "&Open…", lambda w: w.commands.open(), (Key.Open,), _always, icon="open"),
        Submenu("Open &recent", _fill_recent),
        Action("paste", "&Paste data", lambda w: w.commands.paste(), ("Ctrl+Shift+V",), _always),
        Action("reread", "Read the file another &way…", lambda w: w.commands.read_again(),
               enabled=lambda s: s.can_read_again),
        Action("renew", "Re&new the data…", lambda w: w.bench.shown_data().commands.renew()),
        None,
        Action("save", "&Save project", lambda w: w.commands.save(), (Key.Save,), icon="save"),
        Action("save_as", "Save project &as…", lambda w: w.commands.save_as(), ("Ctrl+Shift+S",)),
        None,
        Action("details", "&Title, author and notes…", lambda w: w.commands.edit_details()),
        Action("export_pdf", "Export PD&F…", lambda w: w.commands.export_pdf(), ("Ctrl+P",), _can_report),
        Action("export_full_pdf", "Export f&ull PDF…", lambda w: w.commands.export_pdf(full=True), (),
               _can_report),
        Action("export_report", "&Export report…", lambda w: w.commands.export_report(), ("Ctrl+Shift+E",),
               _can_report),
        Action("export_data", "Export &data…", lambda w: w.commands.export_data()),
        None,
        Action("quit", "&Quit", lambda w: w.close(), ("Ctrl+Q",), _always),
    ),
    "&Edit": (
        Action("undo", "&Undo", lambda w: w.workspace.undo(), (Key.Undo,), lambda s: s.history.done,
               icon="undo", waits=False),
        Action("redo", "&Redo", lambda w: w.workspace.redo(), (Key.Redo,), lambda s: s.history.undone,
               icon="redo"),
        None,
        Keystroke("Cu&t", Key.Cut),
        Keystroke("C&opy", Key.Copy),
        Keystroke("&Paste", Key.Paste),
        Keystroke("Select &all", Key.SelectAll),
        None,
        Action("find", "&Find in the data…", lambda w: w.bench.shown_data().find_bar.begin(), (Key.Find,)),
        Action("filter", "Fi&lter the rows…", lambda w: w.bench.shown_data().commands.filter(),
               ("Ctrl+Shift+L",)),
        Action("compute", "&Compute a column…", lambda w: w.bench.shown_data().commands.compute(),
               ("Ctrl+Shift+K",)),
        Submenu("Re&shape the table", _fill_reshape),
        Action("edits", "List the &edits to the data…", lambda w: w.bench.data.commands.list_edits(),
               enabled=lambda s: s.edits),
    ),
    "&Analysis": (
        Action("run", "&Run now", lambda w: w.workspace.runner.start(), ("F5", "Ctrl+R")),
        Action("cancel", "&Cancel", lambda w: w.workspace.cancel(), ("Esc",), lambda s: s.jobs.activity,
               waits=False),
        Action("automatic", "Run as I &go",
               lambda w: w.workspace.runner.set_automatic(not w.workspace.runner.automatic),
               checked=lambda w: w.workspace.runner.automatic),
        None,
        Action("predict", "Predict for &values…", lambda w: w.commands.predict(w.bench.results.show_section),
               enabled=_can_predict),
        Action("predict_file", "Predict for a &file…", lambda w: w.commands.predict_file(),
               enabled=_can_predict),
        None,
        Action("new", "&New analysis", lambda w: w.workspace.add_analysis(), (Key.New,)),
        Action("duplicate", "&Duplicate analysis", lambda w: w.workspace.duplicate_analysis(),
               ("Ctrl+Shift+N",)),
        Action("rename", "Rena&me analysis…", lambda w: w.commands.rename()),
        Action("delete", "De&lete analysis", lambda w: w.workspace.delete_analysis(), enabled=_has_several),
        None,
        Action("next", "Ne&xt analysis", lambda w: w.workspace.step_analysis(), ("Ctrl+T",), _has_several),
        Action("compare", "Com&pare side by side…", lambda w: w.commands.compare(), enabled=_has_several,
               icon="compare"),
    ),
    "&View": (
        _panel("data", "&Data panel", "Ctrl+Shift+D"),
        _panel("model", "&Model panel", "Ctrl+Shift+M"),
        Action("reset", "&Reset the layout", lambda w: w.bench.reset_layout()),
        None,
        Action("next_panel", "Next &panel", lambda w: w.bench.focus_next(), ("F6",)),
        Action("next_tab", "&Next tab of results", lambda w: w.bench.results.tabs.step(1),
               ("Ctrl+PgDown", Key.NextChild)),
        Action("previous_tab", "Pre&vious tab of results", lambda w: w.bench.results.tabs.step(-1),
               ("Ctrl+PgUp", Key.PreviousChild)),
        None,
        _theme("system", "Follow the &system’s theme"),
        _theme("light", "&Light"),
        _theme("dark", "Dar&k"),
    ),
    "&Help": (
        Action("manual", "&Manual", lambda w: w.show_manual(), ("F1", Key.HelpContents), _always),
        Submenu("&Examples", _fill_examples),
        None,
        Action("about", "&About Countwise", lambda w: w.show_about(), enabled=_always),
    ),
}
# fmt: on


class Actions(dict[str, QAction]):
    """The window's QActions by key."""

    def __init__(self, window: Window, bar: QMenuBar) -> None:
        super().__init__()
        self._window, self._owner = window, bar.parentWidget()
        self._declared: list[Action] = []
        for title, entries in MENUS.items():
            menu = bar.addMenu(title)
            for entry in entries:
                if entry is None:
                    menu.addSeparator()
                elif isinstance(entry, Keystroke):
                    action = menu.addAction(entry.text)
                    action.setShortcut(entry.keys)
                    # As the window's shortcut, it would clash with those of the tables and plots.
                    action.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
                    action.triggered.connect(partial(self._press, entry))
                elif isinstance(entry, Submenu):
                    fill_on_opening(menu.addMenu(entry.text), partial(entry.fill, window))
                else:
                    menu.addAction(self._make(entry))

    def refresh(self) -> None:
        workspace = self._window.workspace
        for entry in self._declared:
            self[entry.key].setEnabled(bool(entry.enabled(workspace)))
            if entry.checked:
                self[entry.key].setChecked(entry.checked(self._window))
        for key, steps in (("undo", workspace.history.done), ("redo", workspace.history.undone)):
            what = f": {steps[-1].description[:70]}" if steps else ""
            self[key].setText(f"&{key.capitalize()}{literal(what)}")
            self[key].setToolTip(tip(key.capitalize() + what))

    def _make(self, entry: Action) -> QAction:
        action = self[entry.key] = QAction(entry.text, self._owner, checkable=entry.checked is not None)
        bound = (
            [QKeySequence(one)] if isinstance(one, str) else QKeySequence.keyBindings(one)
            for one in entry.shortcuts
        )
        action.setShortcuts(list({keys.toString(): keys for some in bound for keys in some}.values()))
        if entry.icon:
            action.setIcon(icon(entry.icon))
            action.setIconVisibleInMenu(False)
        action.triggered.connect(lambda: self._trigger(entry))
        self._declared.append(entry)
        return action

    def _trigger(self, entry: Action) -> None:
        self._window.workspace.finishing.emit()
        if entry.waits:
            self._window.workspace.after_edits(partial(self._do, entry))
        else:
            self._do(entry)

    def _do(self, entry: Action) -> None:
        if entry.enabled(self._window.workspace) or not entry.waits:
            entry.do(self._window)
        self.refresh()

    def _press(self, entry: Keystroke) -> None:
        keys = QKeySequence(entry.keys)[0]  # type: ignore[index]
        if widget := QApplication.focusWidget():
            QApplication.sendEvent(
                widget, QKeyEvent(QEvent.Type.KeyPress, keys.key(), keys.keyboardModifiers())
            )
