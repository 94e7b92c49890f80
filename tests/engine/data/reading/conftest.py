import pytest

from engine.data.reading import delimited
from engine.data.reading.load import read_file
from engine.data.reading.options import ReadOptions
from engine.progress import Progress


@pytest.fixture
def read_path():
    def read_path(path, **given):
        """A keyword that is no option is the answer to a topic, such as totals="drop"."""
        options = {name: given.pop(name) for name in vars(ReadOptions()) if name in given}
        options.setdefault(
            "answers", tuple((name.replace("_", "-"), "", word) for name, word in given.items())
        )
        return read_file(path, ReadOptions(**options), Progress())

    return read_path


@pytest.fixture(params=["small file", "in blocks"])
def read(request, tmp_path, monkeypatch, read_path):
    """Reads text or bytes from a file, by each of the two parsers: they must agree on everything."""
    if request.param == "in blocks":
        monkeypatch.setattr(delimited, "_FIRST_CHARACTERS", 1)
        monkeypatch.setattr(delimited, "_BLOCK_CHARACTERS", 300)
        monkeypatch.setattr(delimited, "_CHARACTERS_PER_COLUMN", 1)

    def read(content, name="table.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_path(path, **options)

    return read


@pytest.fixture
def shown():
    """Every cell as the user sees it, by column."""

    def shown(reading):
        data = reading.dataset
        return {column.name: [column.text(row) for row in range(data.n_rows)] for column in data.columns}

    return shown
