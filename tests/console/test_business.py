"""What a game's first page says of the business, against the API's own reports."""

import re
from datetime import UTC, datetime, timedelta

from prudent.console import formats
from tests.console.reading import all_pages, figures_by, get, link, observe, part, table, text, tiles
from tests.support.processes import wait_until


def days_ago(days):
    return datetime.now(UTC) - timedelta(days)


def book(api, rows):
    """Each row is an age in days, an offer and a response, of a user of its own."""
    sent = [
        {
            "user_id": f"u{number}",
            "offer": offer,
            "response": response,
            "observed_at": days_ago(age).isoformat(),
        }
        for number, (age, offer, response) in enumerate(rows)
    ]
    api.batch(sent).raise_for_status()


def spots(page, section):
    return [text(title) for title in re.findall(r"<title>(.*?)</title>", part(page, section), re.DOTALL)]


def test_the_days_agree_with_the_report(api, game):
    book(
        api,
        [(age, "risky", "cheat" if age % 4 == 0 else "accept") for age in range(20)] + [(3, "safe", "skip")],
    )
    api.put(loss_limit=500).raise_for_status()
    api.decide("ann", offers=["normal"], stake=2).raise_for_status()
    page = get(api.server, f"/games/{game}")
    report = api.http.get(f"{api.game}/report").json()["items"]
    assert [[row[0][:10], *row[1:5], row[7]] for row in reversed(figures_by(page, "day"))] == [
        [
            day["day"],
            *(text(formats.amount(day[name])) for name in ("payoff", "exposure")),
            *(str(day[name]) for name in ("observations", "decisions", "hostile_seen")),
        ]
        for day in report
    ]
    assert figures_by(page, "offer")[0] == ["risky", "0", "20", "-50.00", "-2.50"]
    assert spots(page, "payoff")[-1] == f"{report[-1]['day']}, revision 2 -100.00 from 1 observation"
    assert spots(page, "exposure")[-1].endswith("60.00 at risk")
    assert spots(page, "mix")[-4].endswith("50% risky, 50% safe")
    assert ">r2<" in part(page, "payoff")
    expected = round(sum(day["hostile_forecast"] for day in report))
    assert f"expected cheat {expected} times, and it came 5 times." in text(part(page, "forecast"))


def test_a_period_keeps_the_total_in_view(api, game):
    book(api, [(0, "risky", "accept"), (20, "normal", "accept"), (500, "risky", "cheat")])
    for days, payoff, columns in (7, "30.00", 7), (30, "40.00", 30), (365, "40.00", 53):
        page = get(api.server, f"/games/{game}?days={days}")
        assert (tiles(page)["Payoff"], tiles(page)["Total payoff"]) == (payoff, "-60.00")
        assert len(spots(page, "payoff")) == columns
    assert tiles(get(api.server, f"/games/{game}?days=all"))["Observations"] == "3"


def test_a_history_that_is_all_old_is_shown(api, game):
    book(api, [(3000, "risky", "accept"), (2990, "risky", "accept")])
    assert tiles(get(api.server, f"/games/{game}"))["Total payoff"] == "60.00"
    assert tiles(get(api.server, f"/games/{game}?days=7"))["Payoff"] == "0.00"
    api.observe("ann", "accept", observed_at="0001-01-01T00:00:00Z").raise_for_status()
    assert len(spots(get(api.server, f"/games/{game}?days=all"), "payoff")) <= 120


def test_more_cheating_than_was_forecast_is_pointed_out(api, game):
    book(api, [(0, "safe", response) for response in ["accept", "cheat", "skip"] * 30])
    assert "than forecast" not in get(api.server, f"/games/{game}")
    observe(api.server, game, [(f"ring-{number}", "safe", "cheat") for number in range(60)])
    assert "More cheat than was forecast" in text(get(api.server, f"/games/{game}"))


def test_budgets_overdue_decisions_and_events(api, game):
    api.put(budgets={"daily": {"amount": 1700}}, decision_days=1e-9).raise_for_status()
    for number in range(57):
        api.decide(f"ring-{number}", offers=["normal"], stake=1 if number else 2).raise_for_status()
    page = wait_until(lambda: "55 overdue" in (page := get(api.server, f"/games/{game}")) and page)
    assert "The budget daily is low 55 overdue decisions can lose 1,680.00" in text(page)
    assert table(page, "budgets") == [["daily Never refills.", "", "20.00", "1,700"]]
    rows = all_pages(api.server, link(part(page, "overdue"), "See all 55"), "overdue", "Next")
    assert [row[0] for row in rows] == [f"ring-{number}" for number in range(55)]
    assert rows[0][3] == "60.00"
    assert table(page, "events")[0][1][:24] == "The budget daily ran out"


def test_every_event_can_be_reached(api, game):
    observe(api.server, game, [(f"<b>{number}", "risky", "cheat") for number in range(60)] * 4)
    events = api.items("/v1/events", game=game)
    rows = all_pages(api.server, f"/games/{game}/events", "events", "Older")
    assert len(rows) == 61
    assert [row[1].removesuffix(" See user") for row in rows] == [
        event["summary"] for event in reversed(events)
    ]


def test_the_trial_is_told_as_the_api_tells_it(api, game):
    api.put(trial={"loss_limit": 900, "share": 0.5}).raise_for_status()
    assert "Too early to tell" in text(part(get(api.server, f"/games/{game}"), "trial"))
    asked = api.http.post(f"{api.game}/recommendations", json={"user_ids": [f"u{n}" for n in range(200)]})
    offers = {"trial": "risky", "control": "safe"}
    observe(api.server, game, [(r["user_id"], offers[r["arm"]], "accept") for r in asked.json()["items"]])
    page, result = get(api.server, f"/games/{game}"), api.http.get(f"{api.game}/trial").json()
    assert result["verdict"] == "better"
    assert result["summary"] in text(part(page, "trial"))
    assert table(page, "trial")[0] == ["Trial", str(result["trial"]["users"]), "30.00", "0.00"]
