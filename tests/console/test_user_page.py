import random
import re

from prudent.console import formats
from prudent.core.game import BANKING_PAYOFFS
from prudent.figures import confidence
from tests.console.reading import (
    CONTEXT,
    all_pages,
    get,
    link,
    listed,
    name_of,
    observe,
    page_of,
    part,
    table,
    text,
    tiles,
    user_path,
)
from tests.support.processes import prudent


def post(server, game, action, **fields):
    return server.http.post(f"/v1/games/{game}/users/ann/{action}", json=fields).raise_for_status().json()


def figures(item):
    return [confidence(item["confidence"]), text(formats.amount(item["balance"]))]


def assert_shows_the_log(server, game, *ends):
    """Each page must agree with the API's history, which is folded by other code."""
    log = server.http.get(f"/v1/games/{game}/users/ann/observations?limit=10000").json()["items"]
    expected = [[f"{number:,}", *figures(item), item["id"]] for number, item in enumerate(log, 1)]
    for end in (len(log), *ends):
        page = get(server, f"{user_path(game, 'ann')}?until={end}")
        shown = [
            [row[0], row[4].replace("undefined", "0.00"), row[5], row[7]]
            for row in reversed(table(page, "observations"))
        ]
        assert shown == expected[: max(end, 100)][-100:]
        assert [tiles(page)["Confidence"], tiles(page)["Balance"]] == figures(log[-1])


def test_the_offer_its_reason_and_the_values(server, game):
    observe(server, game, [("ann", "risky", "accept")] * 20 + [("ann", "risky", "cheat")] * 9)
    page = get(server, user_path(game, "ann"))
    [why] = re.findall(r'id="why">(.*?)</p>', page)
    assert text(why) in prudent("recommend", "ann", "--game", game, "--url", server.url).stdout
    worths = server.http.get(f"/v1/games/{game}/users/ann/recommendation").json()["evaluations"].values()
    rows = table(page, "values")
    assert [row[0].split()[:2] for row in rows] == [
        ["risky", "withheld"],
        ["normal", "withheld"],
        ["safe", "offered"],
    ]
    assert [row[2:] for row in rows] == [
        [text(formats.amount(worth[kind])) for kind in ("default", "profile", "hybrid")] for worth in worths
    ]


def test_decisions_and_corrections(server, game):
    for number in range(22):
        post(server, game, "decisions", id=f"d{number}", stake=2)
    assert tiles(get(server, user_path(game, "ann")))["Confidence"] == "undefined"
    post(server, game, "observations", id="d21", response="accept")
    post(server, game, "corrections", id="d20", void=True)
    post(server, game, "corrections", id="d21", response="cheat", payoff=-7)
    post(server, game, "corrections", id="d21", void=True)
    post(server, game, "observations", response="skip", learn_only=True)
    page = get(server, user_path(game, "ann"))
    rows = all_pages(server, user_path(game, "ann"), "decisions", "Older")
    assert [row[3].split()[0] for row in rows] == [*["open"] * 20, "settled", "void"]
    changes = [["cheat, -7.00", "void"], ["accept, 1.00", "cheat, -7.00"]]
    assert [row[3:5] for row in table(page, "corrections")] == changes
    assert [row[1:3] for row in table(page, "observations")] == [
        ["learn only", "skip"],
        ["safe stake 2", "cheat void"],
    ]


def test_open_decisions_come_first(api):
    api.decide("ann", id="waiting").raise_for_status()
    for number in range(45):
        api.decide("ann", id=f"d{number}").raise_for_status()
    api.batch(
        [{"user_id": "ann", "id": f"d{number}", "response": "skip"} for number in range(45)]
    ).raise_for_status()
    rows = all_pages(api.server, user_path(name_of(api), "ann"), "decisions", "Older")
    assert [row[0] for row in rows] == ["waiting", *(f"d{number}" for number in reversed(range(45)))]
    assert listed(get(api.server, link(page_of(api, "ann"), "Oldest")), "decisions")[-1] == "d0"


def test_the_newest_correction_comes_first_and_all_are_paged(api, game):
    observe(api.server, game, [("ann", "safe", "accept")] * 250)
    order = [*range(121, 141), 3, 250, 121]
    for place, number in enumerate(order):
        api.correct("ann", f"o{number}", response="skip", payoff=place).raise_for_status()
    rows = all_pages(api.server, user_path(game, "ann"), "corrections", "Older")
    assert [row[0] for row in rows] == [f"o{number}" for number in reversed(order)]
    oldest = get(api.server, link(part(page_of(api, "ann"), "observations"), "Oldest"))
    assert listed(oldest, "observations")[-1] == "1"


def test_a_withheld_offer_is_told_with_its_figures(api, game):
    observe(api.server, game, [("ann", "safe", "accept")] * 20)
    api.observe("ann", "cheat", "risky", payoff=-291).raise_for_status()
    page = page_of(api, "ann")
    assert re.search(
        r"loss limit.* 19 is left|19 is left.*loss limit", text(re.search(r'id="why">.*?</p>', page)[0])
    )
    assert "normal withheld by the loss limit: can lose 30, and 19.00 is left" in listed(page, "values")


def test_a_profile_with_habits_says_what_it_rests_on(api):
    api.put(model={"kind": "adaptive", "after": {"cheat": {}}}).raise_for_status()
    api.teach("ann", ["cheat"] * 12 + ["accept"])
    why = text(re.search(r'id="why">(.*?)</p>', page_of(api, "ann"))[1])
    assert "Of 13 observations, those that did not follow cheat" in why


def test_features_reasons_override_and_arm(api):
    api.put(**CONTEXT, trial={"loss_limit": 900, "share": 0.5}).raise_for_status()
    features = {"score": 500, "region": "<b>north", "card": "<i>4242"}
    given = api.decide("ann", id="first", stake=2, features=features).json()["recommendation"]
    sent = {"offers": ["normal", "safe"], "loss_limit": 70, "reason": "<u>Disputed"}
    api.http.put(f"{api.game}/overrides/ann", json=sent).raise_for_status()
    page = page_of(api, "ann")
    assert not re.search("<(i|u)>|<b>north", page)
    assert f"In the {given['arm']} arm" in text(page)
    assert "Only normal, safe Loss limit 70 Reason <u>Disputed" in text(part(page, "override"))
    assert "limit -70" in text(page)
    assert listed(page, "values")[0] == "risky withheld by the override"

    again = api.recommend("ann", stake=2, **{f"features[{name}]": value for name, value in features.items()})
    assert again["offer"] != api.recommend("ann")["offer"]
    request = text(part(page, "features"))
    assert (
        f"score 500 region <b>north card <i>4242 Another like it would now get {again['offer']}." in request
    )
    [decision] = table(page, "decisions")
    assert "score was 500, which multiplied the odds of cheat by 7.39" in decision[6]
    assert (
        decision[6].index("score was") < decision[6].index("region was") < decision[6].index("the stake was")
    )

    # What was said at the time stays, though the game would now refuse those features.
    api.put(model={"kind": "wang"}, features={}, trial={}).raise_for_status()
    later = page_of(api, "ann")
    assert table(later, "decisions")[0][6] == decision[6]
    assert "Another like it" not in later


def test_someone_with_only_an_override_has_a_page(api):
    api.http.put(f"{api.game}/overrides/ann", json={"offers": [], "reason": "Known"}).raise_for_status()
    assert "the user is blocked" in text(page_of(api, "ann"))


def test_a_long_history_is_paged_and_follows_every_kind_of_change(server, game):
    responses = random.Random(0).choices(["accept", "cheat", "skip"], [8, 1, 2], k=1598)
    observe(server, game, [("ann", "normal", response) for response in responses])
    assert_shows_the_log(server, game, 1, 101, 777, 99_999)
    for _ in range(3):  # fills the last stretch, and then doubles the width
        post(server, game, "observations", offer="risky", response="cheat", payoff=-0.1)
        assert_shows_the_log(server, game)
    post(server, game, "corrections", id="o700", void=True)
    assert_shows_the_log(server, game, 777)
    post(server, game, "observations", offer="risky", response="cheat", observed_at="2020-01-01T00:00:00Z")
    assert_shows_the_log(server, game, 1)
    rules = {"payoffs": BANKING_PAYOFFS, "model": {"kind": "adaptive"}}
    server.http.put(f"/v1/games/{game}", json=rules).raise_for_status()
    assert_shows_the_log(server, game, 777)
    server.http.delete(f"/v1/games/{game}/users/ann").raise_for_status()
    get(server, user_path(game, "ann"), 404)
    observe(server, game, [("ann", "safe", response) for response in reversed([*responses, *responses[:9]])])
    assert_shows_the_log(server, game, 777)


def test_thinning_keeps_a_burst_even_among_steady_cheating_and_across_columns(server, game):
    burst = range(64 * 100 - 5, 64 * 100 + 5)
    responses = ["cheat" if n in burst or n % 30 == 0 else "accept" for n in range(10_000)]
    observe(server, game, [("ann", "safe", response) for response in responses])
    page = get(server, user_path(game, "ann"))
    assert "Each column is 64 observations" in page
    [bars] = re.findall(r'class="burst" d="([^"]*)"', page)
    heights = {int(x): int(height) for x, height in re.findall(r"M(\d+)\.1 100v-(\d+)", bars)}
    assert {x: height for x, height in heights.items() if height > 20} == {99: 60, 100: 100}
    assert 'href="?until=6455#detail"' in page


def test_a_flat_balance_at_a_limit_of_zero_can_be_drawn(server, game):
    rules = {"payoffs": {"only": {"yes": 1, "no": -1}}, "loss_limit": 0}
    server.http.put(f"/v1/games/{game}", json=rules).raise_for_status()
    post(server, game, "observations", response="no", learn_only=True, id="a")
    assert "There is no offer to make" in get(server, user_path(game, "ann"))
    post(server, game, "corrections", id="a", void=True)
    assert tiles(get(server, user_path(game, "ann")))["Observations"] == "0"
    assert table(get(server, f"/games/{game}"), "offers")[-1] == ["no offer", "", "1", "100%"]


def test_the_sentence_and_the_table_round_a_share_alike(api):
    api.teach("ann", ["accept"] * 500)
    page = page_of(api, "ann")
    assert table(page, "next")[0][1] == ">99%"
    assert "(>99% accept)" in text(page)
