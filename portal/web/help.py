"""The managers' guide, from the manual's own files, in the reader's language."""

import re
from functools import cache
from typing import NamedTuple

from flask import (
    Blueprint,
    Response,
    abort,
    redirect,
    render_template,
    send_from_directory,
    url_for,
)
from flask.typing import ResponseReturnValue
from markupsafe import Markup

from portal.core import resources
from portal.core.i18n import current_language

TOPICS = ("inviting", "team", "hiring", "company", "account")

bp = Blueprint("help", __name__, url_prefix="/help")


class Article(NamedTuple):
    title: str
    body: Markup


@bp.get("", strict_slashes=False)
def index() -> ResponseReturnValue:
    return redirect(url_for(".show", topic=TOPICS[0]))


@bp.get("/<topic>")
def show(topic: str) -> str:
    if topic not in TOPICS:
        abort(404)
    articles = {each: _article(each, current_language()) for each in TOPICS}
    return render_template("help.html", articles=articles, topic=topic)


@bp.get("/images/<name>")
def picture(name: str) -> Response:
    return send_from_directory(resources.HELP / "images", name)


def anchor_of(heading: str) -> str:
    """As GitHub makes it, so that one link serves both there and here."""
    return re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")


@cache
def _article(topic: str, language: str) -> Article:
    from markdown_it import MarkdownIt  # few processes ever need it

    name = f"{topic}.md" if language == "en" else f"{topic}.{language}.md"
    title, _, text = (resources.HELP / name).read_text(encoding="utf-8").partition("\n")
    text = re.sub(r"\]\((\w+)(?:\.\w+)?\.md", r"](\1", text)  # `team.ru.md` is served as `team`
    html = MarkdownIt("js-default").render(text)
    html = re.sub("<h2>(.+)</h2>", lambda h: f'<h2 id="{anchor_of(h[1])}">{h[1]}</h2>', html)
    return Article(title.removeprefix("# "), Markup(html))
