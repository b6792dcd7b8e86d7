"""Compiling the per-observation loops, and keeping the result between runs.

Compiled code may use anything in `core`, and in its own top-level folder of the package. It takes no
function or constant from elsewhere, as a change there would go unnoticed.
"""

import hashlib
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, cast

import numba
import numpy as np
from numba.core import caching, codegen
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]


# Numba's internals have no types.
_config: Any = numba.config
_codegen: Any = codegen
_caching: Any = caching
_package = Path(__file__).parents[1]


def _version(room: str) -> str:
    """Numba notices a change only in a function's own file, so each version of the sources has a folder."""
    processor = _config.CPU_NAME or _codegen.ll.get_host_cpu_name()
    features = _codegen.get_host_cpu_features() if _config.CPU_FEATURES is None else _config.CPU_FEATURES
    digest = hashlib.sha256(f"{sys.version} {numba.__version__} {processor} {features}".encode())
    for name in sorted({"core", room}):
        for file in sorted((_package / name).rglob("*.py")):
            digest.update(file.read_bytes())
    return f"{room}-{digest.hexdigest()[:16]}"


@cache
def _folder(room: str) -> Path | None:
    """The first place that holds this version or can take it. One that is read-only is still read."""
    version = _version(room)
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111 (may have none)
    for place in (_config.CACHE_DIR or _package / "core/__pycache__", Path(home, "prudent")):
        with suppress(OSError):
            (folder := Path(place, version)).mkdir(parents=True, exist_ok=True)
            return folder
    return None


class _Locator(_caching.InTreeCacheLocator):  # type: ignore[misc]
    @classmethod
    def from_function(cls, function: Any, file: str) -> _Locator:
        locator = cls(function, file)
        locator._cache_path = str(_folder_of(function))
        return locator

    def get_source_stamp(self) -> int:
        return 0  # the folder's name covers the sources


class _Files(_caching.CompileResultCacheImpl):  # type: ignore[misc]
    _locator_classes = (_Locator,)


class _Cache(_caching.FunctionCache):  # type: ignore[misc]
    _impl_class = _Files

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # a read-only or full disk costs time at the next start, and no more
            super().save_overload(signature, compiled)


def _folder_of(function: Callable[..., Any]) -> Path | None:
    package, *path = function.__module__.split(".")
    folder = _folder(path[0]) if package == "prudent" else None
    return folder and folder.joinpath(*path)


def _compile[F: Callable[..., Any]](function: F, **options: Any) -> F:
    compiled: Any = numba.njit(error_model="numpy", **options)(function)
    if _folder_of(function):
        compiled._cache = _Cache(function)
    return cast(F, compiled)


def step[F: Callable[..., Any]](function: F) -> F:
    """Compile a formula. It cannot allocate, which spares it the counting of references to its arrays."""
    return _compile(function, _nrt=False, forceinline=True)


def loop[F: Callable[..., Any]](function: F) -> F:
    """Compile a loop over many observations. Other threads run meanwhile."""
    return _compile(function, nogil=True)


def unfilled_cache() -> Path | None:
    """The core's folder, if compiling now would spare the processes that follow."""
    folder = _folder("core")
    return folder if folder and os.access(folder, os.W_OK) and not (folder / "warm").exists() else None


def mark_cached() -> None:
    if folder := _folder("core"):
        with suppress(OSError):
            (folder / "warm").touch()
