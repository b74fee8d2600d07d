"""What `griffe check` does, against a stored description in place of a checkout."""

import json
from contextlib import suppress

import griffe


def describe_package(folder):
    package = griffe.load(folder.name, search_paths=[folder.parent], try_relative_path=False)
    description = json.loads(package.as_json())
    _make_portable(description, package, folder.parent)
    return description


def _make_portable(description, described, root):
    for key in ("docstring", "git_info", "source_link"):
        description.pop(key, None)
    if "filepath" in description:
        description["filepath"] = str(described.filepath.relative_to(root))
    if "bases" in description:  # read from JSON, griffe finds a base only by its full name
        description["bases"] = [base.canonical_path for base in described.bases]
    for name, member in description.get("members", {}).items():
        _make_portable(member, described.members[name], root)


def python_breaks(released, today):
    old, new = _package(released), _package(today)
    _follow_moves(old, new)
    for breakage in griffe.find_breaking_changes(old, new):
        parameter = breakage.old_value or breakage.new_value
        which = f"({parameter.name})" if isinstance(parameter, griffe.Parameter) else ""
        yield f"{breakage.obj.path}{which}: {breakage.kind.value}"


def _package(description):
    package = griffe.Module.from_json(json.dumps(description))
    # Inherited members and imported names are looked up through the collection.
    griffe.ModulesCollection().set_member(package.name, package)
    return package


def _follow_moves(old, new):
    """Griffe does not look into a thing that has moved and is imported at its old place."""
    for name in old.members.keys() & new.members.keys():
        was, now = old.members[name], new.members[name]
        if was.is_alias:
            continue
        if now.is_alias:
            with suppress(griffe.AliasResolutionError):  # it now comes from a library
                new.members[name] = now.final_target
        elif was.is_module:
            _follow_moves(was, now)
