"""python tasks.py run | test | check | bench | build | smoke | setup. Needs only Python 3.11 to 3.15."""

import ctypes.util
import os
import platform
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
SCRIPTS = VENV / ("Scripts" if os.name == "nt" else "bin")
PYTHON = str(SCRIPTS / "python")

SUPPORTED = "Python 3.11 to 3.15 on Linux (x86-64, glibc 2.34), Windows (x86-64) and macOS 14 (arm64)"

TASKS = {
    "setup": [],
    "run": [[PYTHON, str(ROOT / "main.py")]],
    "test": [[PYTHON, "-m", "pytest"]],
    "check": [
        [PYTHON, "-m", "ruff", "check", "."],
        [PYTHON, "-m", "ruff", "format", "--check", "."],
        [PYTHON, "-m", "mypy"],
        [str(SCRIPTS / "lint-imports")],
    ],
    "bench": [[PYTHON, "-m", "tests.benchmarks"]],
    "build": [[PYTHON, "-m", "resources.installers"]],
    "smoke": [[PYTHON, "-m", "pytest", "-o", "python_files=smoke_*.py", "-o", "testpaths=tests/packaging"]],
}

# What Qt loads from a Linux system, and the Debian or Ubuntu package that has it.
QT_LIBRARIES = {
    "EGL": "libegl1",
    "GL": "libgl1",
    "dbus-1": "libdbus-1-3",
    "fontconfig": "libfontconfig1",
    "glib-2.0": "libglib2.0-0",
    "wayland-cursor": "libwayland-cursor0",
    "xkbcommon-x11": "libxkbcommon-x11-0",
    "xcb-cursor": "libxcb-cursor0",
    "xcb-icccm": "libxcb-icccm4",
    "xcb-keysyms": "libxcb-keysyms1",
    "xcb-shape": "libxcb-shape0",
}


def set_up() -> None:
    wanted = b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt"))
    installed = VENV / "installed-from"
    if not installed.exists() or installed.read_bytes() != wanted:
        venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
        # Without a wheel, pip would compile NumPy for many minutes, and then most likely fail.
        install = [PYTHON, "-m", "pip", "install", "-q", "--only-binary=:all:", "-c", "constraints.txt"]
        print("Installing Countwise's libraries into .venv; this takes a minute or two.", file=sys.stderr)
        if subprocess.call([*install, "-e", ".[dev]"], cwd=ROOT):
            sys.exit(
                "The libraries could not be installed. If the network is up, one of them has no wheel for "
                f"Python {platform.python_version()} on {sysconfig.get_platform()}. They all have one for "
                f"{SUPPORTED}."
            )
        installed.write_bytes(wanted)
    if sys.platform == "linux":
        missing = [package for name, package in QT_LIBRARIES.items() if not ctypes.util.find_library(name)]
        if missing:
            print(f"Qt needs more libraries: sudo apt-get install {' '.join(missing)}", file=sys.stderr)


def run(command: list[str], folder: Path = ROOT) -> None:
    if status := subprocess.call(command, cwd=folder):
        sys.exit(status)


if __name__ == "__main__":
    if sys.version_info < (3, 11) or len(sys.argv) < 2 or sys.argv[1] not in TASKS:
        sys.exit(__doc__)
    set_up()
    for step in TASKS[sys.argv[1]]:
        run(step + sys.argv[2:], Path.cwd() if sys.argv[1] == "run" else ROOT)
