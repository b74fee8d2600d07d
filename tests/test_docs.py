"""The manual keeps up with the code."""

import re
from collections import Counter
from pathlib import Path

import click
import pytest

from portal.cli.main import portal
from portal.settings import Settings
from tests.support.commands import commands_of

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
MANUAL = "\n".join(page.read_text() for page in PAGES)


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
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
        for name, command in commands_of(portal).items()
        for inner in (command.commands if isinstance(command, click.Group) else [""])
    ]
    table = (ROOT / "docs/configuration.md").read_text()
    assert [command for command in commands if f"`{command}" not in table] == []


def test_each_invariant_has_its_test_where_the_table_says():
    table = (ROOT / "docs/architecture.md").read_text()
    rows = re.findall(r"^\| `((?:inv_ci|rule_)\d+)` .* `(tests/\S+)` \|$", table, re.MULTILINE)
    assert len(rows) == 21
    for rule, path in rows:
        assert f"def test_{rule}_" in (ROOT / path).read_text()


def test_the_map_names_every_package_and_every_file_that_it_names_exists():
    page = (ROOT / "docs" / "architecture.md").read_text()
    packages = [path.parent.name for path in (ROOT / "portal").glob("*/__init__.py")]
    assert [name for name in packages if f"`{name}`" not in page] == []

    files = [
        f"/{path.relative_to(ROOT)}"
        for top in ("portal", "tests", ".")
        for path in (ROOT / top).glob("*.py" if top == "." else "**/*.py")
    ]
    named = re.findall(r"`([\w/]+\.py)`", page)
    assert [name for name in named if not any(file.endswith(f"/{name}") for file in files)] == []


def test_no_folder_of_the_code_has_over_sixteen_modules():
    modules = (path for path in (ROOT / "portal").rglob("*.py") if path.name != "__init__.py")
    assert max(Counter(path.parent for path in modules).values()) <= 16
