"""Jinja, less the work that it would repeat for every word and every imported macro."""

from collections.abc import MutableMapping
from typing import Any

import flask.templating
import jinja2

from portal.core.i18n import in_one_language


class _Template(jinja2.Template):
    def render(self, *args: Any, **kwargs: Any) -> str:
        with in_one_language():
            return super().render(*args, **kwargs)


class Environment(flask.templating.Environment):
    template_class = _Template

    def make_globals(self, d: MutableMapping[str, Any] | None) -> MutableMapping[str, Any]:
        """A copy, not a chain of maps: all globals are set before the first template is loaded."""
        return {**self.globals, **(d or {})}
