"""Requests generated from the OpenAPI description, valid and not."""

import subprocess
from pathlib import Path

from prudent.core.game import BANKING_PAYOFFS
from tests.faults.load import KEY, serving
from tests.faults.machine import LONG
from tests.support.processes import PRUDENT, prudent

CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
]


def test_no_5xx_and_no_reply_off_the_schema(database_url, tmp_path):
    # With a key, or the first one that it makes would lock it out.
    with serving(database_url) as server:
        server.http.put("/v1/games/fuzzed", json={"payoffs": BANKING_PAYOFFS}).raise_for_status()
        run = subprocess.run(
            [
                Path(PRUDENT).with_name("schemathesis"),
                f"--config-file={Path(__file__).with_name('schemathesis.toml')}",
                "run",
                f"{server.url}/openapi.json",
                f"--checks={','.join(CHECKS)}",
                f"--phases=examples,coverage,fuzzing{',stateful' if LONG else ''}",
                f"--max-examples={100 if LONG else 15}",
                f"--header=Authorization: Bearer {KEY}",
                "--max-redirects=0",
                "--suppress-health-check=all",
            ],
            cwd=tmp_path,
            capture_output=True,
            text=True,
            timeout=3600,
        )
        assert run.returncode == 0, run.stdout + run.stderr
        assert 'observations",status="201"' in server.http.get("/metrics").text, "It never got to a write"
    print(run.stdout.partition("SUMMARY")[2])
    assert prudent("check", database_url=database_url).returncode == 0
