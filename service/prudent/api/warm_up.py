"""Compiling the core before the first request. `python -m prudent.api.warm_up` fills the cache."""

import subprocess
import sys

from prudent.core import jit
from prudent.core.game import BANKING
from prudent.core.scorer import Scorer


def warm_up() -> None:
    if jit.awaits_caching():
        # Another process fills the cache, because the compiler never gives its memory back.
        subprocess.run([sys.executable, "-P", "-m", __name__], check=False)
    Scorer(BANKING).warm_up()


if __name__ == "__main__":
    Scorer(BANKING).warm_up()
    jit.mark_cached()
