"""In Chromium, where `visit` fails on any breach of the Content-Security-Policy."""

import pytest
from playwright.sync_api import expect

from tests.console.reading import observe, user_path
from tests.support.processes import Server

IDS = ["<script>alert(1)</script>", "a/b", "Zoë", '"><img src=x>', "a/../b?c#d %2F+", "שלום", "W" * 256]
PHONE = {"width": 360, "height": 740}


@pytest.fixture
def server(servers):
    return servers("sqlite")


def test_any_id_can_be_found_and_followed(visit, server, game):
    observe(server, game, [(user_id, "risky", "cheat") for user_id in IDS])
    page = visit(server, "/")
    for user_id in IDS:
        page.goto(f"/games/{game}/users?list=largest-losses")
        page.get_by_role("link", name=user_id, exact=True).click()
        expect(page.locator("h1")).to_have_text(user_id)
        page.get_by_role("link", name=game).click()
        page.get_by_role("searchbox").fill(user_id)
        page.keyboard.press("Enter")
        expect(page.locator("h1")).to_have_text(user_id)
        assert page.locator("script, main img").count() == 0


def test_the_policy_allows_nothing_inline(server):
    policy = server.http.get("/").headers["content-security-policy"]
    assert "default-src 'none'" in policy
    assert "unsafe" not in policy
    assert "script-src" not in policy


def test_the_keyboard_reaches_a_user(visit, server, game):
    observe(server, game, [("ann", "risky", "cheat")])
    page = visit(server, f"/games/{game}")
    page.keyboard.press("Tab")
    expect(page.get_by_role("link", name="Skip to the content")).to_be_in_viewport()
    page.keyboard.press("Enter")
    for _ in range(20):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.textContent") == "ann":
            break
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("ann")


def test_light_and_dark_differ(visit, server):
    pages = [visit(server, "/", color_scheme=scheme) for scheme in ("light", "dark")]
    expect(pages[0].locator("body")).to_have_css("background-color", "rgb(245, 246, 248)")
    expect(pages[1].locator("body")).to_have_css("background-color", "rgb(16, 20, 25)")


# Whatever sticks out of its card, and each figure that is broken over two lines.
OUT_OF_PLACE = """() => [
    ...document.querySelectorAll(".card :is(th, td, dd, li, p, .figure)")
].filter(element => {
    const box = element.getBoundingClientRect(), card = element.closest(".card").getBoundingClientRect();
    const broken = element.matches(".figure") && element.getClientRects().length > 1;
    return box.width && (broken || box.left < card.left || box.right > card.right);
}).map(element => element.textContent.trim())"""


def assert_all_in_view(visit, server, game, user_id):
    paths = ["", "/users", "/users?list=held", "/model", "/events", "/overdue"]
    page = visit(server, "/")
    for path in "/", *(f"/games/{game}{path}" for path in paths), user_path(game, user_id):
        page.goto(path)
        page.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)")
        for width in 360, 1280:
            page.set_viewport_size({"width": width, "height": 740})
            assert page.evaluate(OUT_OF_PLACE) == [], (path, width)
            assert page.evaluate("document.documentElement.scrollWidth") == width, path
        assert page.locator("i").count() == 0
    return page


def test_the_largest_game_with_awkward_names_fits_every_screen(visit, server, game):
    names = [f"<i>{number}{'W' * 120}" for number in range(64)]
    payoffs = {
        offer: {name: (j - 32) * i * 4e8 for j, name in enumerate(names)} for i, offer in enumerate(names)
    }
    rules = {"payoffs": payoffs, "budgets": {"W" * 64: {"amount": 1e15}}, "decision_days": 1e-9}
    server.http.put(f"/v1/games/{game}", json=rules).raise_for_status()
    observe(server, game, [(IDS[-1], names[n * 7 % 64], names[n % 64]) for n in range(500)])
    server.http.post(
        f"/v1/games/{game}/users/{IDS[-2]}/decisions", json={"offers": names[1:2]}
    ).raise_for_status()
    page = assert_all_in_view(visit, server, game, IDS[-1])
    labels = page.locator(".timeline").first.locator(".label").all_text_contents()
    assert labels[4:6] == ["59 others", names[0]]


def test_twenty_long_offers_keep_their_figures_and_say_that_there_are_more(visit, api, game):
    offers = [f"Payment plan over {months} months with a deposit" for months in range(1, 21)]
    payoffs = {offer: {"paid": 1e5 * i, "unpaid": -2e5 * i} for i, offer in enumerate(offers, 1)}
    api.put(payoffs, loss_limit="off").raise_for_status()
    users = [f"first.last{number}@department.example.com" for number in range(22)]
    for number, user_id in enumerate(users):
        only = {"offers": [offers[min(number, 19)]], "reason": "To spread the users over the offers"}
        api.http.put(f"{api.game}/overrides/{user_id}", json=only).raise_for_status()
    observe(api.server, game, [(user_id, offers[0], "paid") for user_id in users])
    api.decide(users[0], id="0b0e7f6a-3c1d-4c7e-9a55-6f1f0c2d9e41").raise_for_status()
    assert_all_in_view(visit, api.server, game, users[0])

    mix = visit(api.server, f"/games/{game}", viewport=PHONE).locator("#offers")
    rows = mix.locator("tbody tr:visible")
    expect(rows).to_have_count(5)
    expect(rows.first).to_contain_text(offers[-1])
    assert (
        rows.first.locator("td").nth(1).evaluate("cell => getComputedStyle(cell, '::before').content")
        == '"Users"'
    )
    mix.get_by_text("15 more").click()
    expect(rows).to_have_count(20)


def test_a_column_of_a_thinned_timeline_leads_to_its_rows(visit, server, game):
    observe(server, game, [("ann", "safe", "cheat" if n == 301 else "accept") for n in range(1, 1001)])
    page = visit(server, user_path(game, "ann"))
    page.locator(".spots rect", has_text="At worst 1 cheat").click()
    expect(page.locator("#detail")).to_have_text("In detail: nos. 252 to 351")
    page.locator(".spots rect", has_text="cheat to safe").click()
    expect(page.locator("tr:target")).to_contain_text("cheat")
    expect(page.locator("tr:target")).to_be_in_viewport()


def test_the_api_docs_work_offline(visit, server):
    page = visit(server, "/docs")
    page.get_by_text("/v1/games/{game}/users/{user_id}/recommendation", exact=True).click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text('"user_id": "alice"')
    expect(page.locator('a[href="/"]')).to_be_visible()


def test_a_key_is_the_password(visit, tmp_path):
    with Server(f"sqlite:///{tmp_path}/keys.db", read_keys="reader", app_keys="app") as server:
        page = visit(server, "/", http_credentials={"username": "", "password": "reader"})
        expect(page.locator("h1")).to_have_text("Games")
        for password in None, "app":
            # As when the prompt is cancelled. `visit` would take the 401 for a fault.
            reply = server.http.get("/", auth=password and ("", password))
            assert (reply.status_code, reply.headers["www-authenticate"][:5]) == (401, "Basic")
            page = visit(server, "/console/icon.svg")
            page.route(
                "**/sign-in",
                lambda route, _, reply=reply: route.fulfill(body=reply.text, content_type="text/html"),
            )
            page.goto("/sign-in")
            expect(page.locator(".card")).to_have_css("border-radius", "10px")
            expect(page.locator(".card")).to_contain_text("paste the key as the password")
