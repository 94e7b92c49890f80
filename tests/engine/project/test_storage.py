import io
import json
import subprocess
import sys
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import get_args, get_type_hints

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.analyses.distributions.spec import DistributionSpec
from engine.analyses.former_defaults import FORMER_DEFAULTS
from engine.analyses.regression.spec import RegressionSpec
from engine.analyses.validation.spec import ValidationSpec
from engine.data.dataset import Column, Dataset, Kind
from engine.data.editing import edits
from engine.data.editing.applying import apply_edits
from engine.errors import Cancelled, InputError
from engine.progress import Progress
from engine.project.model import Analysis, Project
from engine.project.storage import load_project, save_project
from engine.project.tagged import EDITS as EDIT_TAGS
from engine.project.tagged import SPECS, from_record, to_record

ROOT = Path(__file__).parents[3]
SAMPLE = Path(__file__).with_name("version-1.countwise")
EDITS = (
    edits.SetCell("visits", 7, "4"),
    edits.MarkBadMissing("dose"),
    edits.DeclareMissing("age", "-99"),
    edits.ChangeKind("age", Kind.NUMBER),
    edits.MergeLevels("home region", ("East", "South"), "Süd/Ost"),
    edits.SetReference("home region", "North"),
    edits.ComputeColumn("spare", "1"),
    edits.RemoveComputed("spare"),
    edits.FilterRows("visits < 10"),
)
MODEL = {
    "formula": "visits ~ dose | age",
    "models": ("ki-nb2", "hurdle-poisson"),
    "exposure": "years",
    "offset": "shift",
    "weights": "times",
    "k": 2,
    "link": "probit",
    "cluster": "clinic",
    "references": (("home region", "North"),),
    "seed": 7,
    "time": "seen",
    "lags": (1, 12),
    "predictor_lags": (("dose", 1),),
    "trend": True,
    "season": True,
    "waves": 2,
    "period": 52.18,
    "bandwidth": 4,
    "holdout_last": 6,
}
FULL_SPECS = (
    RegressionSpec(
        **MODEL,
        se="robust",
        bootstrap=99,
        focus="ki-nb2",
        without=(("zero", "age"),),
        effects=True,
        at=((("dose", "2.5"), ("age", "40")),),
        forecast=3,
    ),
    ValidationSpec(**MODEL, learners=("tree",), folds=10, holdout=0.2),
    DistributionSpec(
        column="dose", by="home region", models=("gamma",), holdout=0.25, bootstrap=50, seed=7, group="North"
    ),
)
ANALYSES = (
    Analysis("Main", (), RegressionSpec(formula="visits ~ age", models=("poisson",))),
    Analysis("Cleaned", EDITS, FULL_SPECS[0]),
    Analysis("Validated", (), FULL_SPECS[1]),
    Analysis("Doses", (), FULL_SPECS[2]),
)


@pytest.fixture
def saved(patients, tmp_path):
    path = tmp_path / "study.countwise"
    save_project(Project(patients, ANALYSES), path, Progress())
    return path


def assert_same_data(found, expected):
    assert (found.name, found.notes) == (expected.name, expected.notes)
    np.testing.assert_array_equal(found.row_numbers, expected.row_numbers, strict=True)
    np.testing.assert_equal([vars(one) for one in found.columns], [vars(one) for one in expected.columns])


def rewrite(path, name, change):
    with zipfile.ZipFile(path) as archive:
        members = {member: archive.read(member) for member in archive.namelist()}
    members[name] = change(members[name])
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for member, content in members.items():
            archive.writestr(member, content)


def test_what_is_saved_today_and_the_version_1_sample_both_open(patients, saved):
    with zipfile.ZipFile(SAMPLE) as archive:
        stored = [analysis["spec"] for analysis in json.loads(archive.read("project.json"))["analyses"]]
    migrated = []
    for analysis, record in zip(ANALYSES, stored, strict=True):
        added = FORMER_DEFAULTS.keys() & analysis.spec.options().keys() - record.keys()
        former = {name: FORMER_DEFAULTS[name] for name in added}
        if "se" in record:
            former["se"] = record["se"]
        migrated.append(replace(analysis, spec=analysis.spec.changed(**former)))
    for path, analyses in ((saved, ANALYSES), (SAMPLE, tuple(migrated))):
        project = load_project(path, Progress())
        assert project.analyses == analyses
        assert_same_data(project.source, patients)
        assert apply_edits(project.source, project.analyses[1].edits).included.sum() == 4


def test_the_sample_holds_every_edit_and_sets_every_field_of_its_version(patients):
    since_format_2 = {edits.OrderLevels, edits.SettleDoubt, edits.Waiting, *get_args(edits.TableEdit)} - {
        edits.FilterRows
    }
    assert {type(edit) for edit in EDITS} == set(get_args(edits.Edit)) - since_format_2
    assert {column.kind for column in patients.columns} == set(Kind)
    assert tuple(map(type, FULL_SPECS)) == tuple(SPECS.values())
    with zipfile.ZipFile(SAMPLE) as archive:
        stored = [analysis["spec"] for analysis in json.loads(archive.read("project.json"))["analyses"][1:]]
    for spec, record in zip(FULL_SPECS, stored, strict=True):
        names, blank = record.keys() - {"type"}, type(spec)()
        assert [name for name in names if getattr(spec, name) == getattr(blank, name)] == []


@pytest.mark.parametrize(
    "edit", [edits.OrderLevels("g", ("b", "a")), edits.SettleDoubt("g", "case", "merge")]
)
def test_edits_of_levels_survive(edit):
    assert from_record(json.loads(json.dumps(to_record(edit))), EDIT_TAGS) == edit


@given(st.lists(st.floats()) | st.lists(st.floats(width=32)) | st.lists(st.integers(0, 300)), st.text())
def test_every_bit_and_character_survives(tmp_path_factory, numbers, text):
    values = np.array(numbers, dtype=float)
    source = Dataset(
        text, (Column(text, Kind.NUMBER, values, label=text),), np.arange(len(values)), notes=(text,)
    )
    path = tmp_path_factory.getbasetemp() / "bits.countwise"
    save_project(Project(source, ANALYSES), path, Progress())
    loaded = load_project(path, Progress()).source
    assert_same_data(loaded, source)
    assert loaded.columns[0].values.tobytes() == values.tobytes()


@pytest.mark.parametrize("cls", SPECS.values())
@given(data=st.data())
def test_every_spec_survives(cls, data):
    fields = {
        name: st.from_type(hint).filter(lambda value: "nan" not in repr(value) and "inf" not in repr(value))
        for name, hint in get_type_hints(cls).items()
    }
    spec = data.draw(st.builds(cls, **fields))
    assert from_record(json.loads(json.dumps(to_record(spec))), SPECS) == spec


def test_every_type_and_field_is_documented():
    manual = (ROOT / "docs" / "project-format.md").read_text(encoding="utf-8")
    classes = (*EDIT_TAGS.values(), *SPECS.values())
    assert {*EDIT_TAGS.values(), edits.Waiting} == set(get_args(edits.Edit))
    assert [tag for tag in (*EDIT_TAGS, *SPECS) if f"`{tag}`" not in manual] == []
    assert [name for cls in classes for name in get_type_hints(cls) if f"`{name}`" not in manual] == []


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 2', '"version": 3, "later": true', "newer version.*format 3"),
        ('"type": "set-cell"', '"type": "shuffle"', "newer version.*shuffle"),
        ('"se": "robust"', '"shrinkage": 2', "newer version.*shrinkage"),
        ('"se": "robust"', '"se": 3', "damaged"),
        ('"row": 7', '"row": "7"', "damaged"),
        ('"rows": 5', '"rows": 4', "damaged"),
        ('"rows": 5', '"rows": 5000000000', "too large"),
        ('"name": "age"', '"name": "dose"', "damaged"),
        ('"East", "North", "South"', '"East"', "damaged"),
        ('[[1, "two"]]', '[[9, "two"]]', "damaged"),
        ("countwise-project", "other", "not a Countwise project"),
        ("{", "[", "damaged"),
    ],
)
def test_a_manifest_that_cannot_be_trusted(saved, old, new, message):
    rewrite(saved, "project.json", lambda text: text.replace(old.encode(), new.encode()))
    with pytest.raises(InputError, match=message):
        load_project(saved, Progress())


@pytest.mark.parametrize("values", [np.array([None] * 5), np.zeros((5, 1)), np.full(5, -1.0)])
def test_an_array_that_does_not_suit_its_column(saved, values):
    content = io.BytesIO()
    np.save(content, values)
    rewrite(saved, "columns/0.npy", lambda _: content.getvalue())
    with pytest.raises(InputError, match="damaged"):
        load_project(saved, Progress())


def test_a_cut_or_flipped_byte_is_refused_or_harmless(patients, saved):
    whole, refused = saved.read_bytes(), 0
    for at in range(0, len(whole), 11):
        for content in (whole[:at], whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :]):
            saved.write_bytes(content)
            try:
                project = load_project(saved, Progress())
            except InputError:
                refused += 1
                continue
            assert project.analyses == ANALYSES
            assert_same_data(project.source, patients)
    assert refused > len(whole) / 11


def test_a_file_that_is_not_there(tmp_path):
    with pytest.raises(InputError, match="could not be opened"):
        load_project(tmp_path / "absent.countwise", Progress())


def test_cancelling_keeps_the_last_file(patients, saved):
    before = saved.read_bytes()
    progress = Progress(lambda *_: progress.cancel())
    with pytest.raises(Cancelled):
        save_project(Project(patients, ANALYSES[:1]), saved, progress)
    assert [path.read_bytes() for path in saved.parent.iterdir()] == [before]


SAVER = """
import sys
from pathlib import Path
import numpy as np
from engine.data.dataset import Column, Dataset, Kind
from engine.progress import Progress
from engine.project.model import Project
from engine.project.storage import load_project, save_project

def listen(message, fraction):
    if fraction >= 0.5:
        {halfway}

path = Path(sys.argv[1])
columns = tuple(Column(name, Kind.NUMBER, np.linspace(0, 1, 50_000)) for name in "abcd")
project = Project(Dataset("new", columns, np.arange(50_000)), load_project(path, Progress()).analyses)
save_project(project, path, Progress(listen))
"""


def start_saving(path, halfway):
    command = [sys.executable, "-c", SAVER.format(halfway=halfway), str(path)]
    pipe = subprocess.PIPE
    return subprocess.Popen(command, cwd=ROOT, stdin=pipe, stdout=pipe, stderr=pipe)


def test_a_save_killed_half_way_leaves_the_last_project(patients, saved):
    with start_saving(saved, "print('half', flush=True); input()") as child:
        assert child.stdout.readline().strip() == b"half"
        child.kill()
    (draft,) = set(saved.parent.iterdir()) - {saved}
    assert draft.stat().st_size > 500_000
    assert_same_data(load_project(saved, Progress()).source, patients)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no limit on file size")
def test_running_out_of_room_half_way_leaves_the_last_project(patients, saved):
    with start_saving(
        saved, "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (10**6,) * 2)"
    ) as child:
        last_line = child.communicate()[1].splitlines()[-1]
    assert b"InputError" in last_line
    assert b"could not be saved" in last_line
    assert list(saved.parent.iterdir()) == [saved]
    assert_same_data(load_project(saved, Progress()).source, patients)
