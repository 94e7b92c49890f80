"""The project file: a zip of one JSON manifest and an array for each column. See docs/project-format.md."""

import json
import tokenize
import zlib
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Annotated, Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, is_zipfile

import msgspec
import numpy as np

from engine import __version__
from engine.atomic import replacing
from engine.data import limits
from engine.data.dataset import Column, Dataset, Kind
from engine.data.editing.edits import AddZeroRows
from engine.data.editing.joining import BringColumns, Lookup
from engine.errors import InputError
from engine.progress import Progress
from engine.project.arrays import read_array, write_array
from engine.project.migration import migrated_spec
from engine.project.model import Analysis, Project
from engine.project.tagged import EDITS, SPECS, Unrecognised, from_record, to_record
from engine.report.presentation import Presentation

SUFFIX = ".countwise"
FORMAT = "countwise-project"
VERSION = 2
MANIFEST = "project.json"
ROW_NUMBERS = "rows.npy"
MAX_MANIFEST_BYTES = 1_000_000_000
MAX_CELLS = 2 * limits.MAX_CELLS
"""Room for any table that can be read, and its row numbers."""

_DAMAGE = (
    *(BadZipFile, zlib.error, EOFError, KeyError, RuntimeError),  # from the zip
    *(ValueError, TypeError, SyntaxError, tokenize.TokenError, msgspec.ValidationError),  # from its members
)


class _Header(msgspec.Struct):
    """What every version has, read first so that a newer file is not called damaged."""

    format: str
    version: Annotated[int, msgspec.Meta(ge=1)]


class _ColumnEntry(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    name: str
    kind: Kind
    levels: tuple[str, ...] = ()
    bad_cells: tuple[tuple[int, str], ...] = ()
    label: str = ""
    doubts: tuple[str, ...] = ()


class _DataEntry(msgspec.Struct, forbid_unknown_fields=True):
    name: str
    rows: Annotated[int, msgspec.Meta(ge=0)]
    columns: tuple[_ColumnEntry, ...]
    notes: tuple[str, ...] = ()


class _AnalysisEntry(msgspec.Struct, forbid_unknown_fields=True):
    name: str
    spec: dict[str, Any]
    edits: tuple[dict[str, Any], ...] = ()


class _Manifest(_Header, forbid_unknown_fields=True, omit_defaults=True):
    written_by: str
    data: _DataEntry
    analyses: Annotated[tuple[_AnalysisEntry, ...], msgspec.Meta(min_length=1)]
    lookups: tuple[_DataEntry, ...] = ()
    presentation: Presentation = Presentation()


def save_project(project: Project, path: Path, progress: Progress) -> None:
    """A failure, a kill or Cancel leaves whatever was at `path` whole."""
    edits = (edit for analysis in project.analyses for edit in analysis.edits)
    lookups = list(
        dict.fromkeys(edit.lookup for edit in edits if isinstance(edit, BringColumns | AddZeroRows))
    )
    whole = _manifest(project, lookups)
    # Whatever could not be opened again must fail now, while the last file is still there.
    bare = msgspec.structs.replace(
        whole, data=_without_levels(whole.data), lookups=tuple(map(_without_levels, whole.lookups))
    )
    _analyses(msgspec.convert(json.loads(_as_json(bare, progress)), _Manifest), lookups)
    manifest = _as_json(whole, progress)
    _check_size(path, len(manifest), (whole.data, *whole.lookups))
    with replacing(path) as draft, ZipFile(draft, "w") as archive:
        archive.writestr(MANIFEST, manifest, ZIP_DEFLATED, compresslevel=1)
        _write_data(archive, "", project.source, path, progress)
        for place, lookup in enumerate(lookups):
            _write_data(archive, _folder(place), lookup.table, path, progress)


def load_project(path: Path, progress: Progress) -> Project:
    try:
        file = path.open("rb")
    except OSError as error:
        raise InputError(f"“{path.name}” could not be opened: {error.strerror}.") from error
    if path.suffix.lower() != SUFFIX and not is_zipfile(file):
        file.close()
        raise InputError(
            f"“{path.name}” is not a Countwise project. To analyse a table, use “countwise fit”."
        )
    try:
        with file, ZipFile(file) as archive:
            manifest = _read_manifest(archive, path, progress)
            lookups = [
                Lookup(_read_data(archive, _folder(place), entry, path, progress))
                for place, entry in enumerate(manifest.lookups)
            ]
            analyses = _analyses(manifest, lookups)
            source = _read_data(archive, "", manifest.data, path, progress)
            return Project(source, analyses, manifest.presentation)
    except Unrecognised as error:
        raise _newer(path, f"it uses “{error}”") from None
    except MemoryError:
        raise InputError(f"There is not enough memory to open “{path.name}”.") from None
    except (OSError, *_DAMAGE) as error:
        raise InputError(
            f"“{path.name}” is damaged, or is not a Countwise project. Open a backup of it, "
            f"or the original data file. (Detail: {str(error)[:200]})"
        ) from error


def _as_json(manifest: _Manifest, progress: Progress) -> str:
    """In pieces: a million levels at once would stall the window at every autosave."""
    pieces, parts = json.JSONEncoder(allow_nan=False).iterencode(msgspec.to_builtins(manifest)), []
    while part := "".join(islice(pieces, 10_000)):
        progress.check()
        parts.append(part)
    return "".join(parts)


def _without_levels(table: _DataEntry) -> _DataEntry:
    columns = tuple(msgspec.structs.replace(column, levels=()) for column in table.columns)
    return msgspec.structs.replace(table, columns=columns)


def _member(position: int) -> str:
    return f"columns/{position}.npy"


def _folder(place: int) -> str:
    return f"lookups/{place}/"


def _write_data(archive: ZipFile, folder: str, table: Dataset, path: Path, progress: Progress) -> None:
    write_array(archive, folder + ROW_NUMBERS, table.row_numbers, progress)
    for position, column in enumerate(table.columns):
        progress.report(f"Saving {path.name}", position / len(table.columns))
        write_array(archive, folder + _member(position), column.values, progress)


def _entry(source: Dataset) -> _DataEntry:
    columns = tuple(
        _ColumnEntry(
            column.name,
            column.kind,
            tuple(column.levels),
            tuple((int(row), text) for row, text in column.bad_cells.items()),
            column.label,
            column.doubts,
        )
        for column in source.columns
    )
    return _DataEntry(source.name, source.n_rows, columns, source.notes)


def _manifest(project: Project, lookups: Sequence[Lookup]) -> _Manifest:
    analyses = tuple(
        _AnalysisEntry(
            analysis.name,
            to_record(analysis.spec),
            tuple(to_record(edit, lookups) for edit in analysis.edits),
        )
        for analysis in project.analyses
    )
    tables = tuple(_entry(lookup.table) for lookup in lookups)
    return _Manifest(
        FORMAT, VERSION, __version__, _entry(project.source), analyses, tables, project.presentation
    )


def _analyses(manifest: _Manifest, lookups: Sequence[Lookup]) -> tuple[Analysis, ...]:
    return tuple(
        Analysis(
            entry.name,
            tuple(from_record(edit, EDITS, lookups) for edit in entry.edits),
            from_record(migrated_spec(entry.spec, manifest.version), SPECS),
        )
        for entry in manifest.analyses
    )


def _newer(path: Path, evidence: str) -> InputError:
    return InputError(
        f"“{path.name}” was saved by a newer version of Countwise ({evidence}). Update Countwise to open it."
    )


def _check_size(path: Path, manifest_bytes: int, tables: Sequence[_DataEntry] = ()) -> None:
    cells = sum(table.rows * (len(table.columns) + 1) for table in tables)
    if manifest_bytes > MAX_MANIFEST_BYTES or cells > MAX_CELLS:
        raise InputError(
            f"“{path.name}” is too large: a project can hold {MAX_CELLS:,} cells "
            f"and {MAX_MANIFEST_BYTES // 10**6:,} MB of text."
        )


def _read_manifest(archive: ZipFile, path: Path, progress: Progress) -> _Manifest:
    # zipfile unpacks the other methods without a bound on memory.
    if any(member.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for member in archive.infolist()):
        raise ValueError("it is compressed by an unknown method")
    size = archive.getinfo(MANIFEST).file_size
    _check_size(path, size)
    with archive.open(MANIFEST) as member:
        content = json.loads(member.read(size))
    progress.check()
    header = msgspec.convert(content, _Header)
    if header.format != FORMAT:
        raise ValueError(f"its format is “{header.format}”")
    if header.version > VERSION:
        raise _newer(path, f"project format {header.version}")
    manifest = msgspec.convert(content, _Manifest)
    _check_size(path, size, (manifest.data, *manifest.lookups))
    return manifest


def _read_data(archive: ZipFile, folder: str, data: _DataEntry, path: Path, progress: Progress) -> Dataset:
    if len({entry.name for entry in data.columns}) < len(data.columns):
        raise ValueError("two columns have one name")
    numbers = read_array(archive, folder + ROW_NUMBERS, data.rows, progress)
    whole = (numbers >= 0) & (numbers < 2**53) & (numbers == np.floor(numbers))
    if not whole.all() or (np.diff(numbers) <= 0).any():
        raise ValueError("the row numbers are not rising whole numbers")
    columns = []
    for position, entry in enumerate(data.columns):
        progress.report(f"Opening {path.name}", position / len(data.columns))
        values = read_array(archive, folder + _member(position), data.rows, progress)
        column = Column(
            entry.name, entry.kind, values, entry.levels, dict(entry.bad_cells), entry.label, entry.doubts
        )
        if not _is_consistent(column):
            raise ValueError(f"the values of “{entry.name}” do not suit a {entry.kind}")
        columns.append(column)
    return Dataset(data.name, tuple(columns), numbers.astype(np.intp), notes=data.notes)


def _is_consistent(column: Column) -> bool:
    values = column.values
    if not all(0 <= row < len(values) and np.isnan(values[row]) for row in column.bad_cells):
        return False
    if column.kind is Kind.NUMBER:
        return True
    if column.kind is Kind.DATE:
        return not (np.abs(values) > 1e8).any()
    limit = len(column.levels) if column.kind is Kind.CATEGORY else np.inf
    strays = (values < 0) | (values >= limit) | (np.floor(values) < values)
    return not strays.any()
