"""Filling a game, and reading the console's pages as text."""

import html
import re
from urllib.parse import quote


def observe(server, game, rows):
    """Each row is a user id, an offer and a response. The ids are o1, o2, ... within the call."""
    fields = [
        {"user_id": user_id, "offer": offer, "response": response, "id": f"o{number}"}
        for number, (user_id, offer, response) in enumerate(rows, 1)
    ]
    server.http.post(f"/v1/games/{game}/observations", json={"observations": fields}).raise_for_status()


def user_path(game, user_id):
    return f"/games/{game}/users/{quote(user_id, safe='')}"


def get(server, path, status=200, **options):
    reply = server.http.get(path, **options)
    assert (reply.status_code, reply.headers["content-type"]) == (status, "text/html; charset=utf-8")
    return reply.text


def text(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", markup)).replace("\N{MINUS SIGN}", "-").split())


def tiles(page):
    return {text(name): text(value) for name, value in re.findall(r"<div><dt>(.*?)</dt><dd>(.*?)</dd>", page)}


def part(page, section):
    [markup] = re.findall(rf'<section class="card[^"]*" id="{section}">.*?</section>', page, re.DOTALL)
    return markup


def rows_in(markup):
    rows = re.findall(r"<tr.*?</tr>", re.sub(r"<thead>.*?</thead>", "", markup, flags=re.DOTALL), re.DOTALL)
    return [[text(cell) for cell in re.findall(r"<t[hd].*?</t[hd]>", row, re.DOTALL)] for row in rows]


def table(page, section):
    """The cells of each row in the section with this id."""
    return rows_in(part(page, section))


def figures_by(page, what):
    return rows_in(re.search(rf'<div id="by-{what}">.*?</table>', page, re.DOTALL)[0])


def listed(page, section):
    return [row[0] for row in table(page, section)]


def link(markup, label):
    """Where the link with this text leads, or None if there is none."""
    found = re.search(rf'<a [^>]*?href="([^"#]*)[^>]*>{re.escape(label)}', markup)
    return found and html.unescape(found[1])


def all_pages(server, path, section, label):
    """The rows of a list, following its link to the next page."""
    rows, start = [], path.partition("?")[0]
    while path:
        page = get(server, path if path.startswith("/") else start + path)
        rows, path = rows + table(page, section), link(part(page, section), label)
    return rows


def commands(page):
    return [html.unescape(code) for code in re.findall(r"<pre><code>(.*?)</code>", page)]


def name_of(api):
    return api.game.rpartition("/")[2]


def page_of(api, user_id, query=""):
    return get(api.server, user_path(name_of(api), user_id) + query)


# Makes cheating likelier at a low score, in the north, and at a high stake.
CONTEXT = {
    "features": {"score": "number", "region": "category", "card": "id"},
    "model": {
        "kind": "adaptive",
        "newcomers": [{"weight": 1, "counts": {"accept": 20, "cheat": 1, "skip": 1}}],
        "context": {
            "inputs": [
                {"name": "score", "importance": 0.8},
                {"name": "region", "importance": 0.15, "categories": ["south", "<b>north"]},
                {"name": "stake", "importance": 0.05},
            ],
            "corrections": {
                "cheat": {
                    "curves": [
                        {"input": 0, "knots": [400, 800], "effects": [3, -1]},
                        {"input": 1, "knots": [0, 1], "effects": [0, 0.7]},
                        {"input": 2, "knots": [1, 3], "effects": [0, 0.2]},
                    ]
                }
            },
        },
    },
}
