"""Every message in the source and the templates is in the Russian catalogue."""

import re
from pathlib import Path

import pytest
from babel.messages.extract import DEFAULT_KEYWORDS, extract_from_dir
from babel.messages.pofile import read_po

ROOT = Path(__file__).parents[1]
SOURCES = {"portal": ("**.py", "python"), "templates": ("**.html", "jinja2")}


def forms(message):
    return [form for form in ([message] if isinstance(message, str) else message) if form]


def placeholders(text):
    return set(re.findall(r"%\(\w+\)[sd]", text))


@pytest.fixture(scope="module")
def catalogue():
    with (ROOT / "portal/translations/ru/LC_MESSAGES/messages.po").open("rb") as file:
        return read_po(file)


@pytest.mark.parametrize("folder", SOURCES)
def test_every_message_is_in_the_catalogue(catalogue, folder):
    pattern, method = SOURCES[folder]
    found = extract_from_dir(
        ROOT / folder, [(pattern, method)], {pattern: {"silent": "false"}}, DEFAULT_KEYWORDS
    )
    messages = {(forms(text)[0], about): f"{path}:{line}" for path, line, text, _, about in found}

    assert messages
    assert {key: place for key, place in messages.items() if not catalogue.get(*key)} == {}


def test_every_entry_is_translated_in_all_its_forms(catalogue):
    unfinished = [
        message.id
        for message in catalogue
        if message.id
        and (message.fuzzy or len(forms(message.string)) != (3 if message.pluralizable else 1))
    ]
    assert unfinished == []


def test_a_translation_has_the_placeholders_of_its_message(catalogue):
    mismatched = [
        translation
        for message in catalogue
        if message.id
        for translation in forms(message.string)
        if placeholders(translation) != placeholders(forms(message.id)[-1])
    ]
    assert mismatched == []
