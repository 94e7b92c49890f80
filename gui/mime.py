"""How columns and files travel by drag and drop."""

from collections.abc import Iterable
from pathlib import Path

from PySide6.QtCore import QMimeData

COLUMNS_MIME = "application/x-countwise-columns"
"""Holds a JSON list of column names."""


def pack_columns(names: Iterable[str]) -> QMimeData:
    import json  # the first window need not wait for it

    data = QMimeData()
    data.setData(COLUMNS_MIME, json.dumps(list(names)).encode())
    return data


def unpack_columns(data: QMimeData) -> list[str]:
    import json

    return list(json.loads(bytes(data.data(COLUMNS_MIME).data())))


def dropped_file(data: QMimeData) -> Path | None:
    return next((Path(url.toLocalFile()) for url in data.urls() if url.isLocalFile()), None)
