"""Each row of "After the next response", against really posting that response for a twin of the user."""

import pytest

from prudent import figures
from prudent.console import formats
from prudent.core.game import BANKING_PAYOFFS
from tests.console.reading import CONTEXT, link, name_of, observe, page_of, part, table, text

RESPONSES = ["accept", "cheat", "skip"]
RECOVERING = [*[("safe", "accept")] * 40, ("risky", "cheat"), *[("safe", "accept")] * 2]
GOOD = [("safe", "accept")] * 12
DOUBLED = {
    offer: {name: 2 * payoff for name, payoff in row.items()} for offer, row in BANKING_PAYOFFS.items()
}
# The game's rules, the history, the decisions, and a change of the game after those.
CASES = {
    "no decision": ({}, GOOD[:6], [], None),
    "an open decision": ({}, RECOVERING, [{}], None),
    "its stake": ({}, GOOD, [{"stake": 2.5}], None),
    "another offer than today's": ({}, GOOD, [{"offers": ["normal"]}], None),
    "the oldest of several": ({}, GOOD, [{"stake": 2}, {}, {"stake": 3}], None),
    "an earlier table": ({}, GOOD, [{}], {"payoffs": DOUBLED}),
    "another model since": ({}, RECOVERING, [{}], {"model": {"kind": "adaptive"}}),
    "an overdue decision": ({"decision_days": 1e-9}, GOOD, [{"stake": 2.9}], None),
    "a budget": (
        {"features": {"card": "id"}, "budgets": {"b": {"amount": 150, "by": "card"}}},
        GOOD,
        [{}],
        None,
    ),
    "a context": (CONTEXT, GOOD[:2], [{"stake": 2, "features": {"score": 700}}], None),
}


def shown(row):
    return [row[2].removesuffix(" changes"), *row[3:]]


def given(reply):
    then = reply.raise_for_status().json()["recommendation"]
    confidence = figures.confidence(then["confidence"] if then["confidence_defined"] else None)
    return [then["offer"] or "no offer", confidence, text(formats.amount(then["balance"]))]


@pytest.mark.parametrize("case", CASES)
def test_each_row_is_what_follows(api, case):
    rules, history, decisions, change = CASES[case]
    api.put(**rules).raise_for_status()
    observe(api.server, name_of(api), [(twin, *row) for twin in RESPONSES for row in history])
    for twin in RESPONSES:
        card = {"features": {"card": twin}} if "budgets" in rules else {}
        for number, terms in enumerate(decisions):
            api.decide(twin, id=f"d{number}", **terms, **card).raise_for_status()
    if change:
        api.put(**change).raise_for_status()
    for place, twin in enumerate(RESPONSES):
        before = api.recommend(twin)
        row = table(page_of(api, twin), "next")[place]
        assert api.recommend(twin) == before
        reply = (
            api.observe(twin, twin, None, id="d0") if decisions else api.observe(twin, twin, before["offer"])
        )
        assert [row[0], *shown(row)] == [twin, *given(reply)]
        assert row[2].endswith(" changes") == (given(reply)[0] != before["offer"])


def test_a_settled_decision_gives_its_budget_back(api):
    api.put(budgets={"all": {"amount": 100}}).raise_for_status()
    api.teach("ann", ["accept"] * 12)
    assert api.decide("ann", id="d").json()["decision"]["offer"] == "risky"
    assert api.recommend("ann")["withheld_by"] == {"risky": "all", "normal": "all"}
    row = table(page_of(api, "ann"), "next")[0]
    assert shown(row) == given(api.observe("ann", "accept", None, id="d"))
    assert row[2] == "risky changes"


def test_any_open_decision_can_be_the_one(api):
    api.teach("ann", ["accept"] * 12)
    for stake in 1, 2:
        api.decide("ann", id=f"stake {stake}&", stake=stake).raise_for_status()
    page = api.http.get(link(page_of(api, "ann"), "What if?")).text
    assert "if it settled the decision stake 2&: risky at a stake of 2." in text(part(page, "next"))
    assert shown(table(page, "next")[1]) == given(api.observe("ann", "cheat", None, id="stake 2&"))


def test_a_response_that_would_be_refused_says_so(api):
    api.put({"only": {"yes": 1, "no": -1}}, loss_limit="off").raise_for_status()
    api.decide("ann", id="d", stake=1e9).raise_for_status()
    api.put({"only": {"yes": 1, "no": -1, "ruin": -1e6}}).raise_for_status()
    refusal = api.observe("ann", "ruin", None, id="d").json()["detail"]
    assert table(page_of(api, "ann"), "next")[1][2] == f"Refused. {refusal}"
