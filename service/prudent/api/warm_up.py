"""Compiling the core before the first request. `python -m prudent.api.warm_up` fills the cache."""

import subprocess
import sys
from contextlib import suppress

from filelock import FileLock

from prudent.core import jit
from prudent.core.game import BANKING
from prudent.core.scorer import Scorer


def warm_up() -> None:
    if folder := jit.unfilled_cache():
        # One other process fills it for all workers, because the compiler never gives its memory back.
        with suppress(OSError), FileLock(folder / "lock"):
            if jit.unfilled_cache():
                subprocess.run([sys.executable, "-P", "-m", __name__], check=False)
    Scorer(BANKING).warm_up()


if __name__ == "__main__":
    Scorer(BANKING).warm_up()
    jit.mark_cached()
