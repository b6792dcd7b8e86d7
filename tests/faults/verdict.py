"""What must hold after every fault."""

from collections import Counter

from prudent.client import Client
from prudent.core.game import BANKING_PAYOFFS
from tests.faults.load import BUDGET, CARDS, CREDIT_GAME, KEY, by_key
from tests.faults.machine import children, megabytes
from tests.support.processes import prudent

MOST_MEGABYTES = 400


def _items(server, path, **query):
    reply = server.http.get(path, params=query, headers={"Authorization": f"Bearer {KEY}"})
    return reply.raise_for_status().json()["items"]


def total(server, game, field):
    return sum(day[field] for day in _items(server, f"/v1/games/{game}/report", by="day"))


def assert_budgets_show_what_is_owed(server, load):
    """So nothing was drawn twice, given back twice, or left out."""
    owed = {number: max(0, -worth) for number, worth in load.worth.items()}
    assert any(owed.values())
    for card in range(CARDS):
        drawn = {b["name"]: BUDGET - b["left"] for b in _items(server, f"{CREDIT_GAME}/budgets", value=card)}
        on_card = sum(amount for number, amount in owed.items() if number % CARDS == card)
        assert drawn == {"all": sum(owed.values()), "per-card": on_card}


def assert_nothing_lost(server, load, also=None):
    """The log holds what the load and `also` had acknowledged, once, and nothing else."""
    peak = max(map(megabytes, [server.process.pid, *children(server.process.pid)]))
    with Client(server.url, api_key=KEY) as client:
        rows = [vars(observation) for observation in client.log("banking")]
        counts, balances = Counter(), Counter()
        for row in rows:
            counts[row["user_id"]] += 1
            balances[row["user_id"]] += BANKING_PAYOFFS[row["offer"]][row["response"]]
        profiles = client.recommend_many("banking", counts).items
        statuses = Counter(decision.status for decision in client.decisions("banking"))

    stored, acknowledged = by_key(rows), load.acknowledged | (also or {})
    twice = len(rows) - len(stored)
    lost = len(acknowledged.items() - stored.items())
    unacknowledged = len(stored.items() - acknowledged.items())
    assert (lost, twice, unacknowledged) == (0, 0, 0)
    for user in profiles:
        assert (user.observations, user.balance) == (counts[user.user_id], balances[user.user_id])
    assert statuses == {"settled": load.decisions}
    assert_budgets_show_what_is_owed(server, load)
    assert total(server, "banking", "observations") == len(rows)
    check = prudent("check", database_url=server.database_url)
    assert check.returncode == 0, check.stdout + check.stderr
    assert peak < MOST_MEGABYTES
    print(
        f"{len(acknowledged):,} acknowledged; {load.outcomes}; slowest {load.slowest:.1f} s; peak {peak} MB"
    )
