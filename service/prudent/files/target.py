"""Where an export goes."""

import gzip
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import BinaryIO, cast
from uuid import uuid4


@contextmanager
def open_output(path: Path | None) -> Iterator[BinaryIO]:
    """Standard output, or a file that gets its name only once it is whole. A name in .gz is gzipped."""
    if path is None or str(path) == "-":
        yield sys.stdout.buffer
    elif path.exists() and not path.is_file():  # a pipe or a device, which must not be replaced
        with path.open("wb") as stream:
            yield stream
    else:
        target = path.resolve()
        partial = target.with_name(f"{target.name}.{uuid4().hex[:8]}.partial")
        try:
            with partial.open("xb") as file:
                if target.exists():
                    shutil.copymode(target, partial)
                zipped = path.suffix.lower() == ".gz"
                with gzip.GzipFile("", "wb", 6, file) if zipped else nullcontext(file) as out:
                    yield cast(BinaryIO, out)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
