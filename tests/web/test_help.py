"""The managers' guide, as the portal serves it."""

from urllib.parse import unquote, urljoin

import pytest
from babel.messages.pofile import read_po

from portal.core import resources
from portal.web.help import TOPICS


def reader(world, language):
    browser = world.browser()
    browser.http.environ_base["HTTP_ACCEPT_LANGUAGE"] = language
    return browser


def articles(world, language):
    return [reader(world, language).open(f"/help/{topic}") for topic in TOPICS]


@pytest.mark.parametrize(("language", "heading"), [("ru", "Команда"), ("en", "The team")])
def test_it_is_in_the_readers_language_and_needs_no_sign_in(world, language, heading):
    assert reader(world, language).open("/help/team").heading == heading


@pytest.mark.parametrize("language", ["ru", "en"])
def test_every_link_and_picture_leads_somewhere(world, language):
    pages = {page.path: page for page in articles(world, language)}
    links = [a["href"] for page in pages.values() for a in page.html.select("main a")]
    pictures = [img["src"] for page in pages.values() for img in page.html.select("main img")]

    assert links
    for link in links:
        path, _, anchor = unquote(urljoin("/help/", link)).partition("#")
        assert pages[path].html.find(id=anchor), link
    for picture in pictures:
        response = world.app.test_client().get(urljoin("/help/", picture), buffered=True)
        assert response.mimetype == "image/png"


def test_both_languages_name_the_same_buttons_as_the_pages_do(world):
    with (resources.TRANSLATIONS / "ru/LC_MESSAGES/messages.po").open("rb") as file:
        in_russian = {message.id: message.string for message in read_po(file)}

    for english, russian in zip(articles(world, "en"), articles(world, "ru"), strict=True):
        labels = {in_russian[label] for label in english.all("main strong")}
        assert labels == set(russian.all("main strong"))
        assert len(english.all("main h2")) == len(russian.all("main h2"))


@pytest.mark.parametrize(
    ("section", "heading"),
    [("invitations", "Приглашения"), ("team", "Команда"), ("settings", "Компания")],
)
def test_a_page_leads_to_the_article_about_it(olga, agency, section, heading):
    assert olga.open(f"{agency.url}/{section}").click("Справка").heading == heading


@pytest.mark.parametrize("path", ["/help", "/help/"])
def test_its_bare_address_leads_to_the_first_article(world, path):
    assert world.app.test_client().get(path).location == "/help/inviting"


@pytest.mark.parametrize("path", ["team.ru", "..%2F..%2FREADME", "images/..%2Fteam.md"])
def test_nothing_else_is_served(world, path):
    assert world.browser().get(f"/help/{path}").status_code == 404
