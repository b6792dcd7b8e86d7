"""Templates into HTML. Every value is escaped, and none becomes a style or a script."""

import hashlib
from functools import cache
from importlib.resources import files
from typing import Any

import jinja2

from prudent import explain, figures
from prudent.console import earnings, formats, model_words, tables, timeline, user_summary
from prudent.pace import aside
from prudent.schemas.values import to_time
from prudent.store import population

_FORMATS = (
    "age",
    "amount",
    "brief",
    "counted",
    "day",
    "exact",
    "minute",
    "share",
    "shares",
    "signed",
    "value",
)


@cache
def static(name: str) -> bytes:
    return files(__package__).joinpath("static", name).read_bytes()


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters |= {name: getattr(formats, name) for name in _FORMATS}
    environment.filters |= {"confidence": figures.confidence, "time": to_time}
    environment.globals |= {
        "address": formats.address,
        "explain": explain,
        "model_words": model_words,
        "Rows": tables.Rows,
        "style_version": hashlib.sha256(static("style.css")).hexdigest()[:12],
        "ALL": earnings.ALL,
        "PERIODS": earnings.PERIODS,
        "BURST": timeline.BURST,
        "ESTABLISHED": population.ESTABLISHED,
        "PAGE": user_summary.PAGE,
    }
    return environment


async def render(template: str, **values: Any) -> str:
    """On another thread, so a template may not score: a scorer's arrays belong to the event loop."""
    return await aside(lambda: _templates().get_template(template).render(values))
