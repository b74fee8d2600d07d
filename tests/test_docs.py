"""The manual keeps up with the code."""

import re
from pathlib import Path

import click
import pytest

from portal.cli.main import portal
from portal.settings import Settings

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
MANUAL = "\n".join(page.read_text() for page in PAGES)


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_readme_leads_to_every_page():
    assert [
        page.name for page in PAGES[1:] if f"docs/{page.name}" not in PAGES[0].read_text()
    ] == []


def test_every_setting_is_in_the_manual():
    def is_named(name):  # the table of providers shortens theirs
        return f"PORTAL_{name}" in MANUAL or f"`{name.removeprefix('SMS_')}`" in MANUAL

    assert [name for name in Settings.model_fields if not is_named(name.upper())] == []


def test_every_command_is_in_the_manual():
    commands = [
        f"{name} {inner}".strip()
        for name, command in portal.commands.items()
        for inner in (command.commands if isinstance(command, click.Group) else [""])
    ]
    table = (ROOT / "docs/configuration.md").read_text()
    assert [command for command in commands if f"`{command}" not in table] == []


def test_each_invariant_has_its_test_where_the_table_says():
    table = (ROOT / "docs/architecture.md").read_text()
    rows = re.findall(r"^\| `((?:inv_ci|rule_)\d+)` .* `(tests/\S+)` \|$", table, re.MULTILINE)
    assert len(rows) == 18
    for rule, path in rows:
        assert f"def test_{rule}_" in (ROOT / path).read_text()
