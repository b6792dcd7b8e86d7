"""Whether a SQLite file still holds some deleted text."""

import asyncio
import subprocess
import sys
from pathlib import Path

_ABSENT = 10  # an exit status that no failure has
_SEARCH = f"""
import mmap, sys
with open(sys.argv[1], "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as pages:
    sys.exit({_ABSENT} if pages.find(sys.stdin.buffer.read()) < 0 else 0)
"""


async def may_hold(file: Path, text: str) -> bool:
    """Another process searches, as closing the file in this one would drop SQLite's locks on it."""
    command = [sys.executable, "-I", "-S", "-c", _SEARCH, str(file)]
    try:
        search = await asyncio.to_thread(subprocess.run, command, input=text.encode(), capture_output=True)
    except OSError:
        return True
    return search.returncode != _ABSENT
