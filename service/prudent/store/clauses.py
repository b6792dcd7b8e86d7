"""The parts that queries share. Lists page by key: each takes the last key of the page before."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

USER = ("game_id", "user_id")
LIMIT = sa.bindparam("limit", type_=sa.Integer)


def same(table: sa.Table, *columns: str) -> list[sa.ColumnElement[bool]]:
    """Each column equals the parameter `the_COLUMN`."""
    return [table.c[column] == sa.bindparam(f"the_{column}") for column in columns]


def written(column: sa.Column[Any], text: str) -> sa.ColumnElement[bool]:
    """Equality with a constant in the SQL itself, as a partial index needs. Never for a caller's text."""
    return column == sa.literal_column(f"'{text}'")


def after(key: Sequence[sa.Column[Any]]) -> sa.Tuple:
    """The parameters `after_COLUMN`."""
    return sa.tuple_(*(sa.bindparam(f"after_{column.name}", type_=column.type) for column in key))


def page(statement: sa.Select[*tuple[Any, ...]], *key: sa.Column[Any]) -> sa.Select[*tuple[Any, ...]]:
    return statement.where(sa.tuple_(*key) > after(key)).order_by(*key).limit(LIMIT)
