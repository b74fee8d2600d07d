"""The manual keeps up with the code."""

import re
import threading
from collections import Counter
from pathlib import Path

import pytest

from portal.cli.main import portal
from portal.settings import Settings
from portal.web.help import anchor_of
from portal.worker.schedule import jobs_for
from tests.support.commands import commands_of

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
MANUAL = "\n".join(page.read_text() for page in PAGES)
SETTINGS = (ROOT / "docs/reference/settings.md").read_text()
ARCHITECTURE = (ROOT / "docs/development/architecture.md").read_text()


def links(page):
    """Each one's file and anchor."""
    found = re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text())
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in found]


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for target, anchor in links(page):
        assert target.exists()
        if anchor:
            assert anchor in map(anchor_of, re.findall(r"^#+ (.+)", target.read_text(), re.M))


def test_the_readme_leads_to_every_page():
    assert set(PAGES[1:]) - {target for target, _ in links(PAGES[0])} == set()


def test_the_table_has_every_setting_and_the_manual_names_no_other():
    names = {name.upper() for name in Settings.model_fields}
    assert set(re.findall(r"`PORTAL_(\w+)`", SETTINGS)) == names
    assert set(re.findall(r"\bPORTAL_(?!TEST_)(\w+[A-Z])\b", MANUAL)) <= names


def test_the_table_has_every_command_with_its_options():
    commands = {
        f"{name} {inner_name}".strip(): inner
        for name, command in commands_of(portal).items()
        for inner_name, inner in getattr(command, "commands", {"": command}).items()
    }
    listed = re.findall("`(.+?)`", SETTINGS.partition("| `portal …`")[2])
    for name, command in commands.items():
        lines = " ".join(line for line in listed if f"{line} ".startswith(f"{name} "))
        assert lines, name
        options = [each.opts + each.secondary_opts for each in command.params]
        for spellings in (each for each in options if each[0].startswith("--")):
            assert any(spelling in lines for spelling in spellings), (name, spellings)


def test_the_table_has_every_job(world, tmp_path):
    world.configure(backup_dir=tmp_path, call_in_api_key="a key", kafka_bootstrap_servers=["k:1"])
    with world.app.app_context(), jobs_for(world.settings, threading.Event()) as jobs:
        names = {job.name for job in jobs} | {"look-for-work", "watch-clock", "record-jobs"}
    table = (ROOT / "docs/reference/monitoring.md").read_text().partition("## The worker's jobs")[2]
    assert set(re.findall("`(.+?)`", table)) == names


def test_each_invariant_has_a_test_of_its_name():
    rules = re.findall(r"^\| `((?:inv_ci|rule_)\d+)` ", ARCHITECTURE, re.MULTILINE)
    tests = "".join(path.read_text() for path in (ROOT / "tests").rglob("test_*.py"))
    assert len(rules) == 21
    assert [rule for rule in rules if f"def test_{rule}_" not in tests] == []


def test_the_map_names_every_package_and_every_file_that_it_names_exists():
    page = ARCHITECTURE
    packages = [path.parent.name for path in (ROOT / "portal").glob("*/__init__.py")]
    assert [name for name in packages if f"`{name}`" not in page] == []

    files = [
        f"/{path.relative_to(ROOT)}"
        for top in ("portal", "tests", ".")
        for path in (ROOT / top).glob("*.py" if top == "." else "**/*.py")
    ]
    named = re.findall(r"`([\w/]+\.py)`", page)
    assert [name for name in named if not any(file.endswith(f"/{name}") for file in files)] == []


def test_no_folder_of_the_code_has_over_fifteen_modules():
    modules = (path for path in (ROOT / "portal").rglob("*.py") if path.name != "__init__.py")
    assert max(Counter(path.parent for path in modules).values()) <= 15
