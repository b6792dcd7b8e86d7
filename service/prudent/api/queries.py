"""Turning a query string into its model."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import is_dataclass
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin
from urllib.parse import unquote

from pydantic import BaseModel

from prudent.errors import InvalidError, quoted

MAX_PARAMETERS = 1000


class QueryParser:
    """A list is given as `offers=a&offers=b`, and a dict as `features[score]=640`. Values stay text."""

    def __init__(self, model: type[BaseModel]) -> None:
        self._validate = model.__pydantic_validator__.validate_python
        shapes = {
            field.alias or name: shape_of(field.annotation) for name, field in model.model_fields.items()
        }
        self._lists = {name for name, shape in shapes.items() if shape is list}
        self.dicts = {name for name, shape in shapes.items() if shape is dict}
        self._places: dict[str, tuple[str, str | None]] = {}
        required = any(field.is_required() for field in model.model_fields.values())
        self._empty = None if required else model()

    def parse(self, query: bytes) -> Any:
        if not query and self._empty is not None:
            return self._empty
        fields: dict[str, Any] = {field: {} for field in self.dicts}
        for name, _, value in _pairs(query):
            field, key = self._places.get(name) or self._place(name)
            if key is not None:
                first = fields[field].setdefault(key, value)
            elif name in self._lists:
                fields.setdefault(name, []).append(value)
                continue
            else:
                first = fields.setdefault(name, value)
            if first != value:
                raise InvalidError("invalid_field", f"{quoted(name)} is given twice", field=field[:80])
        return self._validate(fields)

    def _place(self, name: str) -> tuple[str, str | None]:
        """The field that a name belongs to, and its key if that is a dict. Callers repeat their names."""
        field, _, key = name.partition("[")
        if field in self.dicts and not key.endswith("]"):
            raise InvalidError("invalid_field", f"Send each as {field}[NAME]=VALUE", field=field)
        place = (field, key[:-1]) if field in self.dicts else (name, None)
        if len(self._places) < MAX_PARAMETERS and len(name) < 200:
            self._places[name] = place
        return place


def _pairs(query: bytes) -> list[tuple[str, str, str]]:
    """Each name, "=" and value. With 20 features, `parse_qsl` costs as much as the rest of a request."""
    if query.count(b"&") >= MAX_PARAMETERS:
        raise InvalidError("too_many_values", f"A query takes at most {MAX_PARAMETERS} values")
    try:
        text = query.decode().replace("+", " ").replace("%5B", "[").replace("%5D", "]")
        pairs = [pair.partition("=") for pair in text.split("&") if pair]
        if "%" not in text:
            return pairs
        return [(unquote(name, errors="strict"), "=", unquote(v, errors="strict")) for name, _, v in pairs]
    except UnicodeDecodeError:
        raise InvalidError("invalid_field", "The query string is not UTF-8") from None


def shape_of(hint: Any) -> type:
    """`list`, `dict`, or `str` for a single value."""
    origin = get_origin(hint)
    if origin is Annotated:
        return shape_of(get_args(hint)[0])
    if origin in (Union, UnionType):
        shapes = {shape_of(option) for option in get_args(hint) if option is not type(None)}
        if len(shapes) == 1:
            return shapes.pop()
    elif not isinstance(kind := origin or hint, type) or issubclass(kind, str | bytes):
        return str
    elif issubclass(kind, Mapping | Sequence | Set):
        if all(shape_of(item) is str for item in get_args(hint)):
            return dict if issubclass(kind, Mapping) else list
    elif not (issubclass(kind, BaseModel) or is_dataclass(kind)):
        return str
    raise TypeError(f"A query string cannot hold {hint}")
