"""Money in the metrics."""

from contextlib import ExitStack

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.calls import Calls
from tests.support.databases import sql
from tests.support.processes import Server, wait_until


def scrape(server):
    """The values by metric and budget."""
    families = text_string_to_metric_families(server.http.get("/metrics").raise_for_status().text)
    return {
        (s.name.removeprefix("prudent_") + " " + s.labels.get("budget", "")).strip(): s.value
        for family in families
        for s in family.samples
    }


def test_every_replica_reports_all_the_money(database_url):
    with ExitStack() as stack:
        replicas = [stack.enter_context(Server(database_url, workers=workers)) for workers in (2, 1)]
        one, other = (Calls(server, "banking") for server in replicas)
        budgets = {"daily": {"amount": 2000}, "each": {"amount": 1000, "by": "card"}}
        one.put(decision_days=1e-6, features={"card": "id"}, budgets=budgets).raise_for_status()
        one.observe("thief", "cheat", "risky", stake=8.55, features={"card": "a"}).raise_for_status()
        other.observe("alice", "accept", "risky").raise_for_status()
        other.decide("bob", offers=["normal"], features={"card": "b"}).raise_for_status()
        wait_until(lambda: scrape(replicas[0])["lapses_total"])
        expected = {
            "payoff": -825,
            "observations": 2,
            "hostile_seen": 1,
            "hostile_forecast": pytest.approx(2 * one.recommend("new")["forecast"]["cheat"]),
            "exposure": 30,
            "overdue_decisions": 1,
            "decisions_total": 1,
            "lapses_total": 1,
            "limits_passed_total": 1,
            "new_users_total": 3,
            "budget_amount daily": 2000,
            "budget_left daily": 1115,
            "budget_left each": 145,
            "money_up": 1,
        }
        for server in replicas * 2:
            wait_until(lambda server=server: scrape(server)["lapses_total"])  # a slow reading is kept a while
            found = scrape(server)
            assert {name: found[name] for name in expected} == expected


def test_a_scrape_never_fails_for_want_of_the_totals(database_url):
    with Server(database_url) as server:
        sql(database_url, "ALTER TABLE totals RENAME TO hidden")
        found = scrape(server)
        assert (found["money_up"], found["faults_total"], "payoff" in found) == (0, 0, False)
        sql(database_url, "ALTER TABLE hidden RENAME TO totals")
        assert scrape(server)["payoff"] == 0
