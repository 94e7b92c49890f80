"""Reading in a child process, for library calls that cannot be interrupted and hold the interpreter."""

import multiprocessing
import pickle
import signal
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from engine.errors import InputError
from engine.progress import Progress

if TYPE_CHECKING:
    from multiprocessing.connection import _ConnectionBase  # Windows has a class of its own for pipes

Result = TypeVar("Result")
_POLL_SECONDS = 0.02
_PIECE_BYTES = 1 << 20


def run_in_child(work: Callable[[Progress], Result], progress: Progress) -> Result:
    """`work` and its result must pickle. Cancel kills the child."""
    context = multiprocessing.get_context("spawn")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=_serve, args=(work, sender), daemon=True)
    child.start()
    sender.close()
    try:
        result: Result | Exception = _receive(receiver, progress)
    except (EOFError, OSError) as error:
        # The child died. Within a message, or on Windows, that is an OSError.
        raise InputError(
            "The file could not be read: it is damaged, or too large for this computer's memory. "
            "Save the table alone as CSV."
        ) from error
    finally:
        child.kill()
        child.join()
        receiver.close()
    if isinstance(result, Exception):
        raise result
    return result


def _serve(work: Callable[[Progress], object], sender: "_ConnectionBase[Any, Any]") -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the parent too, which ends this process
    progress = Progress(lambda message, fraction: sender.send(("progress", message, fraction)))
    try:
        result = work(progress)
    except (InputError, OSError, MemoryError) as error:
        sender.send(("error", error, None))
        return
    # Arrays travel beside the pickle and in pieces, so that the parent never stalls on one large copy.
    arrays: list[pickle.PickleBuffer] = []
    outline = pickle.dumps(result, protocol=5, buffer_callback=arrays.append)
    views = [array.raw() for array in arrays]
    sender.send(("result", outline, [view.nbytes for view in views]))
    for view in views:
        for start in range(0, view.nbytes, _PIECE_BYTES):
            sender.send_bytes(view[start : start + _PIECE_BYTES])


def _receive(receiver: "_ConnectionBase[Any, Any]", progress: Progress) -> Any:
    """The child's result, or the error that it met."""
    while True:
        progress.check()
        if not receiver.poll(_POLL_SECONDS):
            continue
        kind, content, detail = receiver.recv()
        if kind == "error":
            return content
        if kind == "result":
            break
        progress.report(content, detail)
    buffers = [np.empty(size, np.uint8).data for size in detail]
    for buffer in buffers:
        for start in range(0, len(buffer), _PIECE_BYTES):
            progress.check()
            receiver.recv_bytes_into(buffer, start)
    return pickle.loads(content, buffers=buffers)
