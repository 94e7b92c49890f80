"""The smoke tests use Countwise as it is delivered, away from the checkout: `python tasks.py smoke`."""

import json
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

ROOT = Path(__file__).parents[2]
BUILT = {
    "linux": "Countwise/countwise",
    "win32": "Countwise/countwise-cli.exe",
    "darwin": "Countwise.app/Contents/MacOS/countwise",
}


@pytest.fixture(scope="session", params=["app", "wheel"])
def program(request, tmp_path_factory):
    """The stand-alone app (COUNTWISE names an installed one), then the wheel with only what it asks for."""
    if request.param == "app":
        path = Path(os.environ.get("COUNTWISE") or ROOT / "dist" / BUILT[sys.platform])
        assert path.exists(), "run `python tasks.py build` first"
        yield path.resolve()
        return
    folder = tmp_path_factory.mktemp("venv")
    venv.create(folder, symlinks=os.name != "nt")
    scripts = folder / ("Scripts" if os.name == "nt" else "bin")
    pip = [sys.executable, "-m", "pip", "--python", shutil.which("python", path=scripts)]
    subprocess.run([*pip, "install", "-q", "-c", ROOT / "constraints.txt", ROOT], check=True)
    yield Path(shutil.which("countwise", path=scripts))
    shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture
def home(tmp_path):
    (folder := tmp_path / "Zoë’s files").mkdir()
    return folder


@pytest.fixture
def environment(home):
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "XDG_"))}
    return kept | {
        "HOME": str(home),
        "COUNTWISE_HOME": str(home / "settings"),
        "QT_QPA_PLATFORM": "offscreen",
    }


@pytest.fixture
def countwise(program, home, environment):
    """Runs a command, and returns its JSON."""

    def run(*arguments):
        command = [program, *arguments, "--json", "-"]
        done = subprocess.run(
            command, cwd=home, env=environment, capture_output=True, encoding="utf-8", timeout=600
        )
        assert done.returncode == 0, done.stderr
        assert "Traceback" not in done.stderr
        return json.loads(done.stdout)

    return run


@pytest.fixture
def clinic(home):
    """The table that is saved as clinic.csv."""
    random, size = np.random.default_rng(0), 240
    age = random.uniform(20, 80, size).round(1)
    table = pd.DataFrame(
        {
            "visits": random.negative_binomial(2, 2 / (2 + np.exp(age / 40))).astype(float),
            "age": age,
            "town": random.choice(["Alba", "Brig", "Cork"], size),
            "week": np.arange(size) + 1.0,
            "wait": random.lognormal(2, 1, size).round(3),
        }
    )
    table.to_csv(home / "clinic.csv", index=False)
    return table
