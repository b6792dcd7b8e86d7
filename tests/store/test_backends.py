import asyncio

import pytest
import sqlalchemy as sa

from prudent.errors import InvalidError
from prudent.store.backends.database import Database, backend_for
from prudent.store.backends.session import Query
from prudent.store.backends.shards import hash_text
from prudent.store.schema import migrate
from tests.support.databases import empty_database, sql
from tests.support.processes import free_port


@pytest.fixture
def postgres_url(tmp_path):
    with empty_database("postgres", tmp_path) as url:
        yield sa.make_url(url)


def in_a_write(url, work):
    async def run():
        async with Database(backend) as database:
            return await database.write(work)

    backend = backend_for(url, 5)
    migrate(backend)
    return asyncio.run(run())


def setting(url, name):
    return in_a_write(url, lambda session: session.fetch(Query(sa.text(f"SHOW {name}"))))[0][0]


def test_postgres_takes_what_psql_takes(postgres_url):
    u = postgres_url
    who, where = f"{u.username}:{u.password or ''}", f"{u.host}:{u.port or 5432}"
    rest = f"{u.database}?options={u.query['options'].replace('=', '%3D')}&application_name=a+b"
    for url in (
        f"postgres://{who}@127.0.0.1:{free_port()},{where}/{rest}",
        f"postgresql+psycopg://{who}@{where}/{rest}",
        f"host={u.host} port={u.port or 5432} user={u.username} password='{u.password or ''}'"
        f" dbname={u.database} options={u.query['options']} application_name=a+b",
    ):
        assert setting(url, "application_name") == "a+b"


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("postgresql://me:secret@%2Fvar%2Frun%2Fpostgresql/db", "postgresql://me@/var/run/postgresql/db"),
        ("postgresql://me:se/cret@host:5433/db?sslmode=require", "postgresql://me@host:5433/db"),
        ("postgresql://host/db?password=secret&user=me@work", "postgresql://me@work@host/db"),
    ],
)
def test_a_url_is_shown_without_its_password(url, shown):
    assert str(backend_for(url, 5)) == shown


@pytest.mark.parametrize(
    "url", ["postgresql://me:secret%@host/db", "postgresql://me:secret@host/db?ssl_mode=1"]
)
def test_a_bad_url_is_refused_without_its_password(url):
    with pytest.raises(InvalidError, match="psql") as refusal:
        backend_for(url, 5)
    assert "secret" not in str(refusal.value)


def test_a_commit_is_durable_whatever_the_server_prefers(postgres_url):
    options = postgres_url.query["options"] + " -csynchronous_commit=off"
    url = postgres_url.set(query={}).render_as_string(hide_password=False)
    url += "?options=" + options.replace("=", "%3D").replace(" ", "%20")
    assert sql(url, "SHOW synchronous_commit") == [("off",)]
    assert setting(url, "synchronous_commit") == "on"


def test_more_statements_than_stay_prepared(postgres_url):
    queries = [Query(sa.text(f"SELECT {number}")) for number in range(600)]

    async def work(session):
        return [(await session.fetch(query))[0][0] for query in queries * 2]

    assert in_a_write(postgres_url.render_as_string(hide_password=False), work) == [*range(600)] * 2


def test_users_hash_as_they_do_on_the_server(postgres_url):
    texts = [text[:length] for text in ("user-0123456789" * 4, "Zoë/😀" * 12) for length in range(1, 60)]
    hashed = sql(postgres_url, "SELECT t, hashtext(t) FROM unnest(CAST(:texts AS text[])) AS t", texts=texts)
    assert {text: hash_text(text) for text in texts} == dict(hashed)


def test_a_refusal_in_a_lookup_stays_a_refusal(database_url):
    async def refuse(session):
        raise InvalidError("invalid_field", "No")

    async def run():
        async with Database(backend) as database:
            await database.look_up(refuse)

    migrate(backend := backend_for(database_url, 5))
    with pytest.raises(InvalidError):
        asyncio.run(run())
