"""Walks the XML inside XLSX and ODS without holding it whole."""

from collections.abc import Iterator
from typing import Any
from zipfile import ZipFile

from lxml import etree

Element = Any  # lxml has no types of its own


def elements(archive: ZipFile, part: str, *tags: str) -> Iterator[Element]:
    """Yields a part's elements, emptying each once the next is asked for.

    A missing part has none.
    """
    if part not in archive.namelist():
        return
    with archive.open(part) as xml:
        wanted = [f"{{*}}{tag}" for tag in tags]
        for _, element in etree.iterparse(xml, tag=wanted, resolve_entities=False, recover=True):
            yield element
            element.clear()


def attribute(element: Element, name: str, default: str = "") -> str:
    """The attribute's value, in whichever namespace."""
    return next((v for k, v in element.items() if k.rpartition("}")[2] == name), default)
