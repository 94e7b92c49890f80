"""Countwise: the window, or one of the commands. Imports wait until the choice is made."""

import atexit
import gc
import sys
from pathlib import Path

from engine.process import prepare_process

COMMANDS = ("inspect", "fit", "validate", "distributions", "run")


def main() -> int:
    prepare_process()
    if getattr(sys, "frozen", False):  # the built app is also its own child process
        import multiprocessing

        multiprocessing.freeze_support()
    arguments = sys.argv[1:]
    if len(arguments) > 1 or any(word in COMMANDS or word.startswith("-") for word in arguments):
        from engine.cli.app import run_command

        atexit.register(gc.freeze)  # or Python would search everything for garbage on its way out
        return run_command(arguments)

    from gui.app import run

    return run(Path(arguments[0]) if arguments else None)


if __name__ == "__main__":
    sys.exit(main())
