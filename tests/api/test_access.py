import re

import pytest

from prudent.api.app import ROUTES
from tests.support.processes import Server, free_port, prudent

KEYS = {"admin": "new-admin-key", "app": "the-app-key", "read": "the-read-key"}
PROBES = {"/healthz", "/readyz"}
GAME = "/v1/games/{game}"
USER = GAME + "/users/{user_id}"
# What an app key may do. A read key may GET anything but the keys, and ask for recommendations in bulk.
APP = {
    *(("GET", path) for path in ["/v1/games", GAME, "/docs", "/openapi.json"]),
    *(("GET", f"{GAME}/{end}") for end in ["budgets", "overrides/{user_id}"]),
    ("GET", "/static-offline-docs/{name}"),
    *(("GET", f"{USER}/{end}") for end in ["recommendation", "observations", "decisions"]),
    *(("POST", f"{USER}/{end}") for end in ["observations", "decisions", "corrections"]),
    *(("POST", f"{GAME}/{end}") for end in ["observations", "columns", "recommendations"]),
}
GUARDED = [
    route for route in ROUTES if route.path not in {*PROBES, "/console/style.css", "/console/icon.svg"}
]


def path_of(route):
    return route.path_format.format_map(dict.fromkeys(route.param_convertors, "no-such"))


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


@pytest.fixture(scope="module")
def keyed(tmp_path_factory):
    settings = {
        "admin_keys": "old-admin-key, new-admin-key",
        "app_keys": KEYS["app"],
        "read_keys": KEYS["read"],
    }
    with Server(f"sqlite:///{tmp_path_factory.mktemp('keyed')}/db", access_log=True, **settings) as server:
        yield server


@pytest.mark.parametrize("route", GUARDED, ids=lambda route: route.operation_id)
def test_every_route_admits_only_its_roles(keyed, route):
    def status(**options):
        return keyed.http.request(route.method, path_of(route), **options).status_code

    reads = (route.method == "GET" and route.path != "/v1/keys") or route.path.endswith("/recommendations")
    allowed = {"admin": True, "read": reads, "app": (route.method, route.path_format) in APP}
    assert status() == status(headers=bearer("wrong")) == status(headers=bearer("the-app")) == 401
    for role, key in KEYS.items():
        assert (status(headers=bearer(key)) not in (401, 403)) == allowed[role], role
    is_page = not route.path.startswith(("/v1", "/metrics"))
    assert (status(auth=("", KEYS["admin"])) != 401) == is_page


@pytest.mark.parametrize("path", ["/docs", "/openapi.json", "/static-offline-docs/swagger-ui.css"])
def test_the_api_docs_take_a_key_as_a_password(keyed, path):
    assert keyed.http.get(path).headers["www-authenticate"].startswith("Basic")
    assert keyed.http.get(path, auth=("anyone", KEYS["app"])).status_code == 200


def test_openapi_shows_which_operations_need_a_key(keyed):
    spec = keyed.http.get("/openapi.json", headers=bearer("old-admin-key")).json()
    assert spec["components"]["securitySchemes"]["key"]["scheme"] == "bearer"
    open_paths = {
        path for path, item in spec["paths"].items() for op in item.values() if "security" not in op
    }
    assert open_paths == PROBES


def test_openapi_has_names_and_errors_for_a_generated_client(keyed):
    reply = keyed.http.get("/openapi.json", headers=bearer(KEYS["read"]))
    schemas = reply.json()["components"]["schemas"]
    assert "UserPage" in schemas
    assert [schema["title"] for schema in schemas.values()] == list(schemas)
    assert set(re.findall(r'"#/components/schemas/([^"]+)"', reply.text)) == set(schemas)
    assert {"401", "403", "404", "409", "412"} < reply.json()["paths"][GAME]["put"]["responses"].keys()


def test_logs_and_metrics_hold_no_keys_and_no_user_ids(keyed):
    headers = bearer(KEYS["admin"]) | {"X-Request-ID": "trace-1", "Host": "any.example", "Via": "proxy"}
    for response in ("accept", "wrong"):
        body = {"offer": "safe", "response": response}
        reply = keyed.http.post("/v1/games/banking/users/zelda/observations", json=body, headers=headers)
        assert reply.headers["x-request-id"] == "trace-1"
    keyed.http.get("/zelda", headers=headers)
    text = keyed.http.get("/metrics", headers=headers).text + keyed.log
    assert '"request_id": "trace-1"' in text
    assert not [secret for secret in ["zelda", *KEYS.values()] if secret in text]


@pytest.mark.parametrize(
    "header",
    [
        {"Host": "evil.example"},
        {"Host": "127.0.0.1.evil.example"},
        {"Host": "evil.example@localhost"},
        {"Origin": "https://evil.example"},
        {"Origin": "null"},
        {"Forwarded": "for=x"},
        {"X-Forwarded-Anything": "x"},
        {"Via": "1.1 proxy"},
        {"X-Real-IP": "203.0.113.7"},
    ],
)
def test_with_no_keys_only_local_callers_are_served(servers, header):
    http = servers("sqlite").http
    for method, path in ((route.method, path_of(route)) for route in GUARDED):
        assert http.request(method, path, headers=header).status_code == 403
    assert [http.get(path, headers=header).status_code for path in PROBES] == [200, 200]


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:8000", "[::1]:8000", "127.0.0.1"])
def test_local_names_are_served(servers, host):
    assert (
        servers("sqlite").http.get("/v1/games", headers={"Host": host, "Origin": f"http://{host}"}).is_success
    )


def test_host_names_can_be_added(tmp_path):
    with Server(f"sqlite:///{tmp_path}/db", allowed_hosts="prudent, Other.example:8000") as server:
        hosts = ["prudent:8000", "other.example", "third"]
        assert [server.http.get("/v1/games", headers={"Host": h}).status_code for h in hosts] == [
            200,
            200,
            403,
        ]


def test_it_will_not_open_a_port_without_keys(tmp_path):
    refused = prudent("serve", "--host", "0.0.0.0", "--port", free_port(), cwd=tmp_path, admin_keys=" , ")
    assert (refused.returncode, refused.stderr.count("\n")) == (1, 1)
    assert "PRUDENT_ADMIN_KEYS" in refused.stderr
    assert list(tmp_path.iterdir()) == []
