"""Counters that cost a request next to nothing, and cannot fail it.

A worker counts in plain lists, from its event loop alone. Several workers each save theirs in a shared
folder a few times a second, so that any one can report for all. prometheus-client writes the text.
"""

import asyncio
import os
import time
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import accumulate, zip_longest
from pathlib import Path
from secrets import token_hex
from typing import Any

import orjson
from prometheus_client.metrics_core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.utils import floatToGoString

FOLDER_VARIABLE = "SHARED_METRICS_FOLDER"
SILENT_SECONDS = 5  # after which a worker is taken for dead

Labels = tuple[Any, ...]
Series = dict[Labels, list[float]]


class Meter:
    """Its series come into being as they are used."""

    def __init__(self, name: str, meaning: str, labels: Sequence[str] = (), cells: int = 1) -> None:
        self.name, self.meaning, self.labels = name, meaning, labels
        self.series: Series = defaultdict(lambda: [0] * cells)
        METERS.append(self)

    def family(self, series: Series) -> Metric:
        kind = GaugeMetricFamily if isinstance(self, Gauge) else CounterMetricFamily
        family = kind(self.name, self.meaning, labels=self.labels)
        for labels, [value] in series.items():
            family.add_metric(list(map(str, labels)), value)
        return family


METERS: list[Meter] = []


class Counter(Meter):
    def add(self, amount: float, labels: Labels = ()) -> None:
        self.series[labels][0] += amount


class Gauge(Meter):
    """Added up over the live workers."""

    def set(self, value: float, labels: Labels = ()) -> None:
        self.series[labels][0] = value


class Histogram(Meter):
    def __init__(self, name: str, meaning: str, labels: Sequence[str], bounds: Sequence[float]) -> None:
        super().__init__(name, meaning, labels, len(bounds) + 2)  # the last two are +Inf and the sum
        self._bounds = bounds

    def observe(self, value: float, labels: Labels = ()) -> None:
        cells = self.series[labels]
        cells[bisect_left(self._bounds, value)] += 1
        cells[-1] += value

    def family(self, series: Series) -> Metric:
        family = HistogramMetricFamily(self.name, self.meaning, labels=self.labels)
        bounds = [*map(floatToGoString, self._bounds), "+Inf"]  # type: ignore[no-untyped-call, unused-ignore]
        for labels, (*counts, total) in series.items():
            family.add_metric(
                list(map(str, labels)), list(zip(bounds, accumulate(counts), strict=True)), total
            )
        return family


_own_file = f"{os.getpid()}-{token_hex(4)}.json"


def shared_folder() -> Path | None:
    return Path(folder) if (folder := os.environ.get(FOLDER_VARIABLE)) else None


def _snapshot() -> bytes:
    return orjson.dumps([time.time(), {meter.name: list(meter.series.items()) for meter in METERS}], float)


async def share() -> None:
    """Save this worker's counts for the others, even if something has cleared the folder away."""

    def save(folder: Path, snapshot: bytes) -> None:
        with suppress(OSError):
            folder.mkdir(mode=0o700, exist_ok=True)
            (draft := folder / f"{_own_file}.draft").write_bytes(snapshot)
            draft.replace(folder / _own_file)

    if folder := shared_folder():
        await asyncio.to_thread(save, folder, _snapshot())


async def totals() -> Iterator[tuple[Meter, Series]]:
    """Every worker's counts as of this call. Those of workers that died stay in, so that no counter falls."""
    folder, asked = shared_folder(), time.time()
    if not folder:
        return ((meter, meter.series) for meter in METERS)
    for _ in range(20):
        await asyncio.sleep(0.05)
        saved = await asyncio.to_thread(_load, folder)
        if _own_file in saved and not any(asked - SILENT_SECONDS < at < asked for at, _ in saved.values()):
            break
    if _own_file not in saved or saved[_own_file][0] < asked:  # the folder cannot be written
        saved[_own_file] = orjson.loads(_snapshot())
    sums: dict[str, Series] = {meter.name: {} for meter in METERS}
    for at, counts in saved.values():
        for meter in METERS:
            if at > asked - SILENT_SECONDS or not isinstance(meter, Gauge):
                for labels, cells in counts.get(meter.name, ()):
                    before = sums[meter.name].get(key := tuple(labels), ())
                    sums[meter.name][key] = [a + b for a, b in zip_longest(before, cells, fillvalue=0)]
    return ((meter, sums[meter.name]) for meter in METERS)


def _load(folder: Path) -> dict[str, Any]:
    saved = {}
    with suppress(OSError):
        for file in folder.glob("*.json"):
            with suppress(OSError, ValueError):
                saved[file.name] = orjson.loads(file.read_bytes())
    return saved
