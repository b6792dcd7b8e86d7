"""The alert rules, run by promtool on series that should and should not set each one off."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

RULES = Path(__file__).parents[2] / "monitoring" / "alerts.yml"
REQUESTS = "request_seconds_count"
SLOW = 'request_seconds_bucket{method="POST",route="/u/decisions",le="%s"}'


def budget(left, by=""):
    labels = f'{{budget="daily",by="{by}"}}'
    return {"budget_left" + labels: f"{left}x30", "budget_amount" + labels: "1000x30"}


def hostile(seen, forecast):
    return {"hostile_seen": f"0+{seen}x500", "hostile_forecast": f"0+{forecast}x500"}


def requests(labels, step):
    return {f"{REQUESTS}{{{labels}}}": f"0+{step}x30", REQUESTS + '{status="200"}': "0+6000x30"}


def slow(step):
    return {
        SLOW % "0.1": "0+1000x30",
        SLOW % "1": f"0+{1000 + step}x30",
        SLOW % "+Inf": f"0+{1000 + step}x30",
    }


# Each alert: the minute at which to look, the series that set it off, and near misses that must not.
CASES = {
    "BudgetLow": (10, [budget(150)], [budget(250), budget(0, "card")]),
    "LossLimitPassed": (
        20,
        [{"limits_passed_total": "0x9 1x20"}],
        [{"limits_passed_total": "7x30"}],
    ),
    "NewIdWave": (
        260,
        [{"new_users_total": "0+1x200 200+20x60"}],
        [{"new_users_total": "0+20x260"}, {"new_users_total": "0x200 0+1x60"}],
    ),
    "DecisionsOverdue": (70, [{"overdue_decisions": "1x80"}], [{"overdue_decisions": "3x40 0x40"}]),
    "DecisionsLapsing": (
        120,
        [{"lapses_total": "0+2x130", "decisions_total": "0+10x130"}],
        [{"lapses_total": "0+2x130", "decisions_total": "0+100x130"}],
    ),
    "ModelTooTrusting": (120, [hostile(2, 1)], [hostile(120, 100), hostile(0.01, 0.002)]),
    "ModelTooWary": (400, [hostile(0.3, 1)], [hostile(80, 100), hostile(0, 0.02)]),
    "MoneyUnread": (10, [{"money_up": "0x20"}], [{"money_up": "1x7 0x2 1x9"}]),
    "Down": (
        20,
        [{"money_up": "1x5", "up": "1x5 0x20"}],
        [{"up": "0x30"}, {"money_up": "1x30", "up": "1x30"}],
    ),
    "Fault": (
        20,
        [{"faults_total": "0x18 1x5"}, {"faults_total": "_x18 1x5"}],
        [{"faults_total": "0x30"}, {"faults_total": "0 1x30"}],
    ),
    "Refusing": (20, [requests('status="503"', 100)], [requests('status="503"', 10)]),
    "SlowOffers": (20, [slow(50)], [slow(5)]),
    "WritesBackUp": (
        10,
        [{'queue_depth{queue="write"}': "300x20"}],
        [{'queue_depth{queue="write"}': "0x9 900x0"}],
    ),
    "OutcomesRefused": (
        25,
        [requests('method="POST",status="422"', 10)],
        [requests('method="GET",status="404"', 10), requests('method="POST",status="422"', 2)],
    ),
    "ManyWithheld": (
        25,
        [{"withheld_total": "0+20x30", "offers_total": "0+100x30"}],
        [{"withheld_total": "0+5x30", "offers_total": "0+100x30"}],
    ),
    "ConfidenceLow": (
        25,
        [{"confidence_sum": "0+30x30", "confidence_count": "0+100x30"}],
        [{"confidence_sum": "0+50x30", "confidence_count": "0+100x30"}],
    ),
}


def from_two_replicas(series):
    for selector, values in series.items():
        name, _, labels = selector.rstrip("}").partition("{")
        for instance in "ab":
            own = f'job="p",game="shop",instance="{instance}",{labels}'
            yield {"series": f"{'prudent_' * (name != 'up')}{name}{{{own}}}", "values": values}


@pytest.mark.parametrize("alert", CASES)
def test_an_alert_fires_when_it_should_and_only_then(alert, tmp_path):
    if not shutil.which("promtool"):
        pytest.skip("No promtool: install Prometheus")
    minute, firing, quiet = CASES[alert]
    count = f'count(ALERTS{{alertname="Prudent{alert}",alertstate="firing"}}) > bool 0 or vector(0)'
    tests = [
        {
            "interval": "1m",
            "input_series": list(from_two_replicas(series)),
            "promql_expr_test": [
                {"expr": count, "eval_time": f"{minute}m", "exp_samples": [{"value": int(series in firing)}]}
            ],
        }
        for series in firing + quiet
    ]
    plan = tmp_path / "plan.json"
    plan.write_text(json.dumps({"rule_files": [str(RULES)], "evaluation_interval": "1m", "tests": tests}))
    run = subprocess.run(["promtool", "test", "rules", plan], capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr


def test_every_alert_is_tested_and_documented():
    alerts = re.findall(r"alert: Prudent(\w+)", RULES.read_text())
    assert alerts == list(CASES)
    page = (RULES.parents[1] / "docs" / "monitoring.md").read_text()
    assert [alert for alert in alerts if f"`Prudent{alert}`" not in page] == []


def test_the_rules_use_only_metrics_that_the_service_has(api):
    api.put(budgets={"daily": {"amount": 1}})
    api.recommend("alice")
    served = set(re.findall(r"^prudent_\w+", api.http.get("/metrics").text, re.MULTILINE))
    assert set(re.findall(r"(?<!:)prudent_\w+", RULES.read_text())) <= served
