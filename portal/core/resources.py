"""Where templates, static files, migrations and the managers' guide are."""

from pathlib import Path

_PACKAGE = Path(__file__).parent.parent
_BUNDLED = _PACKAGE / "bundled"  # a wheel carries them here; a checkout, at its top level
_ROOT = _BUNDLED if _BUNDLED.is_dir() else _PACKAGE.parent

TEMPLATES = _ROOT / "templates"
STATIC = _ROOT / "static"
MIGRATIONS = _ROOT / "migrations"
HELP = _ROOT / "docs" / "managers"
TRANSLATIONS = _PACKAGE / "translations"
