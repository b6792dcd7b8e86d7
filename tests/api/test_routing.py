"""The gate binds what a route declares, or the route cannot be declared."""

import json
from typing import Annotated
from urllib.parse import parse_qsl

import pytest
from fastapi import BackgroundTasks, Cookie, Depends, Header, Query, Request, Security
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel, Field, ValidationError

from prudent.api import openapi
from prudent.api.access import Access
from prudent.api.queries import QueryParser, _pairs
from prudent.api.replies import Reply
from prudent.api.routing import Calling, Route, Scoring
from prudent.errors import InvalidError


def deny():
    raise AssertionError


class Wanted(BaseModel, extra="forbid"):
    tags: Annotated[list[str], Field(max_length=3)] | None = None
    sizes: list[int] = []
    features: dict[str, float | str] | None = None
    offers: str | None = None


class Nested(BaseModel):
    inner: Wanted | None = None


async def plain(service: Scoring, caller: Calling, query: Annotated[Wanted, Query()]) -> Reply: ...
async def dependency(service: Scoring, user: Annotated[str, Depends(deny)]) -> Reply: ...
async def default_dependency(service: Scoring, user: str = Depends(deny)) -> Reply: ...
async def security(service: Scoring, user: Annotated[str, Security(deny)]) -> Reply: ...
async def other_caller(service: Scoring, caller: Annotated[str, Depends(deny)]) -> Reply: ...
async def dependent_body(service: Scoring, body: Annotated[Wanted, Depends(deny)]) -> Reply: ...
async def bare_parameter(service: Scoring, limit: int = 5) -> Reply: ...
async def cookie(service: Scoring, session: Annotated[str | None, Cookie()] = None) -> Reply: ...
async def renamed(service: Scoring, key: Annotated[str | None, Header(alias="x")] = None) -> Reply: ...
async def required_header(service: Scoring, key: Annotated[str, Header()]) -> Reply: ...
async def header_list(service: Scoring, key: Annotated[list[str] | None, Header()] = None) -> Reply: ...
async def whole_request(service: Scoring, request: Request) -> Reply: ...
async def background(service: Scoring, tasks: BackgroundTasks) -> Reply: ...
async def nested_query(service: Scoring, query: Annotated[Nested, Query()]) -> Reply: ...
def blocking(service: Scoring) -> Reply: ...


@pytest.mark.parametrize(
    "endpoint",
    [
        *(dependency, default_dependency, security, other_caller, dependent_body, bare_parameter, cookie),
        *(renamed, required_header, header_list, whole_request, background, nested_query, blocking),
    ],
)
def test_a_signature_that_the_gate_would_not_honour_is_refused(endpoint):
    with pytest.raises(TypeError):
        Route("POST", "/x", Access.ANY, endpoint)


@pytest.mark.parametrize("option", [{"dependencies": [Depends(deny)]}, {"response_model_exclude": {"key"}}])
def test_so_is_an_option(option):
    with pytest.raises(TypeError, match=next(iter(option))):
        Route("GET", "/x", Access.ANY, plain, **option)


def test_lists_and_dicts_are_read_by_their_type():
    query = b"tags=a&sizes=1&sizes=2&features[score]=640&features%5Ba]b%5D=x+y&features[score]=640&offers=z"
    assert QueryParser(Wanted).parse(query) == Wanted(
        tags=["a"], sizes=[1, 2], features={"score": "640", "a]b": "x y"}, offers="z"
    )


@pytest.mark.parametrize(
    "query", ["features=1", "features[a=1", "features[a]=1&features[a]=2", "tags[a]=1", "offers=a&offers=b"]
)
def test_a_query_of_the_wrong_shape_is_refused(query):
    with pytest.raises((InvalidError, ValidationError)):
        QueryParser(Wanted).parse(query.encode())


def test_openapi_shows_a_dict_as_a_deep_object():
    spec = json.loads(openapi.describe([Route("GET", "/x", Access.ANY, plain)]))
    styles = {item["name"]: item.get("style") for item in spec["paths"]["/x"]["get"]["parameters"]}
    assert styles == {"tags": None, "sizes": None, "features": "deepObject", "offers": None}


@given(st.lists(st.sampled_from(["z", "é", "=", "&", "+", "%", "5B", "5d", "25", "26", "3D", "%C3%A9", "["])))
def test_a_query_is_split_as_the_standard_library_does(pieces):
    query = "".join(pieces)
    assert [pair[::2] for pair in _pairs(query.encode())] == parse_qsl(query, keep_blank_values=True)
