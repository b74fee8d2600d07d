"""A browser without JavaScript, which checks the markup of every page it is given."""

from collections import Counter
from typing import NamedTuple
from urllib.parse import parse_qsl, urlencode, urlsplit

from bs4 import BeautifulSoup
from flask.testing import FlaskClient
from werkzeug.datastructures import MultiDict

from tests.support.races import at_once

_CONTROLS = ("input", "select", "textarea")


def words(element):
    return " ".join(element.get_text(" ").split())


def activity_lines(page):
    """The rows of Activity, newest first, without the times."""
    rows = (map(words, row.select("td")) for row in page.html.select(".log tbody tr"))
    return [f"{what}: {about}" + (who and f" · {who}") for what, about, _, who in rows]


class Left(NamedTuple):
    """The portal has sent the browser to another site."""

    url: str

    @property
    def query(self):
        return dict(parse_qsl(urlsplit(self.url).query))


class _Leaving(Exception):
    pass


class _WithinThePortal(FlaskClient):
    def resolve_redirect(self, response, buffered=False):
        if urlsplit(response.location).netloc not in ("", response.request.host):
            raise _Leaving(response.location)
        return super().resolve_redirect(response, buffered)


class PageClient:
    def __init__(self, app=None, *, http=None):
        self.http = http or _WithinThePortal(app, app.response_class, use_cookies=True)
        self.page = None

    def get(self, url, **options):
        return self._follow(lambda: self.http.get(url, follow_redirects=True, **options))

    def open(self, url, status=200):
        """That very page. For a test of what is absent, which an error or a redirect would pass."""
        page = self.get(url)
        assert (page.status_code, page.path) == (status, urlsplit(url).path)
        return page

    def post(self, url, data=None, **options):
        """Adds the CSRF token, as the page's own form would."""
        data = MultiDict(data)
        if "csrf_token" not in data:
            token = (self.page or self.get("/")).html.select_one("[name=csrf_token]")
            data["csrf_token"] = token["value"]
        return self._follow(
            lambda: self.http.post(url, data=data, follow_redirects=True, **options)
        )

    def _follow(self, send):
        try:
            return self._show(send())
        except _Leaving as leaving:
            return Left(*leaving.args)

    def _show(self, response):
        if response.mimetype != "text/html" or not response.data:
            return response
        self.page = Page(self, response)
        return self.page


class Page:
    def __init__(self, client, response):
        self.client = client
        self.response = response
        self.status_code = response.status_code
        self.path = response.request.path
        self.url = response.request.full_path.rstrip("?")
        self.html = BeautifulSoup(response.text, "html.parser")
        self._check_markup()

    @property
    def heading(self):
        return words(self.html.h1)

    @property
    def text(self):
        return words(self.html.main)

    def all(self, selector):
        return [words(element) for element in self.html.select(selector)]

    def value(self, name):
        return self.html.select_one(f"[name={name}]").get("value")

    def click(self, label):
        return self.client.get(self._control("a[href]", label)["href"])

    def submit(self, label, /, **typed):
        """Press the button with this text or aria-label. A list fills a repeated field."""
        method, action, data, enctype = self._fill(label, typed)
        if method == "get":
            return self.client.get(f"{action}?{urlencode(list(data.items(multi=True)))}")
        assert "csrf_token" in data
        return self.client.post(action, data, content_type=enctype)

    def double_tap(self, label, /, *, at_the_same_time=False, **typed):
        """The browser drops the first answer, cookies and all, and shows the second."""
        _, action, data, _ = self._fill(label, typed)
        http = self.client.http
        lost = http.application.test_client()
        for name in ("state", "session", "browser", "language"):
            if cookie := http.get_cookie(f"portal_{name}"):
                lost.set_cookie(cookie.key, cookie.value)
        taps = (lambda: lost.post(action, data=data), lambda: self.client.post(action, data))
        return at_once(*taps)[1] if at_the_same_time else [tap() for tap in taps][1]

    def _fill(self, label, typed):
        button = self._control("button", label)
        form = (
            self.html.find(id=button["form"]) if button.get("form") else button.find_parent("form")
        )
        data = self._defaults(form)
        if button.get("name"):
            data[button["name"]] = button.get("value", "")
        for name, value in typed.items():
            assert self.html.select(f"[name='{name}']"), f"the page has no field {name}"
            data.setlist(name, value if isinstance(value, list) else [value])
        action = button.get("formaction") or form["action"]
        return (
            button.get("formmethod", form.get("method", "get")),
            action,
            data,
            form.get("enctype"),
        )

    def _control(self, selector, label):
        for control in self.html.select(selector):
            if label in (words(control), " ".join(control.get("aria-label", "").split())):
                return control
        raise AssertionError(f"no {selector} “{label}” among {self.all(selector)}")

    def _defaults(self, form):
        data = MultiDict()
        for control in self.html.find_all(_CONTROLS):
            if not control.has_attr("name") or control.has_attr("disabled"):
                continue
            owner = control.get("form")
            if not (owner == form.get("id") if owner else control.find_parent("form") is form):
                continue
            if control.name == "select":
                option = control.select_one("[selected]") or control.option
                data.add(control["name"], option["value"])
            elif control.name == "textarea":
                data.add(control["name"], control.text)
            elif control.get("type") not in {"checkbox", "radio", "file"} or control.has_attr(
                "checked"
            ):
                data.add(control["name"], control.get("value", ""))
        return data

    def _check_markup(self):
        """Walks the page once: every page is checked, and a selector costs a walk of its own."""
        elements = self.html.find_all(True)
        assert sum(element.name == "h1" for element in elements) == 1
        ids = Counter(element["id"] for element in elements if element.has_attr("id"))
        assert [id_ for id_, times in ids.items() if times > 1] == []
        labelled = {e["for"] for e in elements if e.name == "label" and e.has_attr("for")}
        for element in elements:
            if element.name in _CONTROLS and element.get("type") != "hidden":
                assert (
                    element.get("aria-label")
                    or element.get("id") in labelled
                    or element.find_parent("label")
                ), f"no label for {element}"
            is_inline = element.name == "style" or element.has_attr("style")
            is_inline |= element.name == "script" and not element.has_attr("src")
            assert not is_inline, f"the CSP blocks {element}"
