"""Compares two JSON Schemas. An input may only widen, and an output may only gain."""

import operator

_FLOORS = ("minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties")
_CEILINGS = ("maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties")
_IS_TIGHTER = dict.fromkeys(_FLOORS, operator.gt) | dict.fromkeys(_CEILINGS, operator.lt)
_PROSE = {"title", "description", "examples", "deprecated", "$schema", "$defs"}
_STRUCTURE = {"type", "enum", "default", "properties", "required", "items", "additionalProperties"}


def inlined(node, document=None):
    """With each $ref replaced by what it names."""
    document = document or node
    if isinstance(node, list):
        return [inlined(item, document) for item in node]
    if not isinstance(node, dict):
        return node
    own = {key: inlined(value, document) for key, value in node.items() if key != "$ref"}
    if "$ref" not in node:
        return own
    target = document
    for step in node["$ref"].split("/")[1:]:
        target = target[step]
    return _merged(inlined(target, document), own)


def _merged(base, extra):
    if not (isinstance(base, dict) and isinstance(extra, dict)):
        return extra
    return base | {key: _merged(base.get(key), value) for key, value in extra.items()}


def input_breaks(old, new, where):
    """How something that `old` accepted may be refused by `new`, or mean something else."""
    if old.get("default") not in (None, new.get("default")):
        yield f"{where}: the default is no longer {old['default']!r}"
    for shape in _shapes(old):
        yield from _against_the_closest(shape, new, where, _narrowings)


def _narrowings(old, new, where):
    if "enum" in new and "enum" not in old:
        yield f"{where}: now takes only {new['enum']}"
    yield from _lost_values(old, new, where)
    # A keyword that is unknown here counts as a restriction.
    for keyword in sorted(new.keys() - _PROSE - _STRUCTURE):
        if keyword == "maxLength" and "enum" in old and max(map(len, old["enum"])) <= new[keyword]:
            continue  # each of the old choices still fits
        if keyword not in old or _IS_TIGHTER.get(keyword, operator.ne)(new[keyword], old[keyword]):
            yield f"{where}: {keyword} is now {new[keyword]}"
    for name in new.get("required", []):
        if name not in old.get("required", []):
            yield f"{where}/{name}: is now required"
    if _is_closed(new) and not _is_closed(old):
        yield f"{where}: now refuses other fields"
    yield from _in_parts(old, new, where, input_breaks)


def output_breaks(old, new, where, *, closed=False):
    """What a reader of `old` may miss in `new`. A closed schema also rules out additions."""

    def losses(old, new, where):
        is_closed = closed or _is_closed(old)
        yield from _lost_values(old, new, where)
        if old.get("format") not in (None, new.get("format")):
            yield f"{where}: is no longer a {old['format']}"
        for name in old.get("required", []):
            if name in new.get("properties", {}) and name not in new.get("required", []):
                yield f"{where}/{name}: may now be absent"
        if is_closed:
            yield from _additions(old, new, where)
        yield from _in_parts(old, new, where, lambda *part: output_breaks(*part, closed=is_closed))

    for shape in _shapes(new):
        if not any(_covers(known, shape) for known in _shapes(old)):
            yield f"{where}: may now be {shape.get('type', 'anything')}"
    for shape in _shapes(old):
        if shape.get("type") != "null":
            yield from _against_the_closest(shape, new, where, losses)


def _additions(old, new, where):
    for name in sorted(new.get("properties", {}).keys() - old.get("properties", {}).keys()):
        yield f"{where}/{name}: is new, and the released schema allows no other field"
    if "enum" in old and ("enum" not in new or set(new["enum"]) - set(old["enum"])):
        yield f"{where}: has values that the released schema does not allow"


def _lost_values(old, new, where):
    for value in old.get("enum", []):
        if "enum" in new and value not in new["enum"]:
            yield f"{where}: {value!r} is gone"


def _in_parts(old, new, where, compare):
    for name, field in old.get("properties", {}).items():
        if name in new.get("properties", {}):
            yield from compare(field, new["properties"][name], f"{where}/{name}")
        else:
            yield f"{where}/{name}: is gone"
    for keyword in ("items", "additionalProperties"):
        parts = [schema.get(keyword) for schema in (old, new)]
        if any(isinstance(part, dict) for part in parts) and False not in parts:
            yield from compare(*(p if isinstance(p, dict) else {} for p in parts), f"{where}/*")


def _against_the_closest(shape, new, where, compare):
    candidates = [other for other in _shapes(new) if _covers(other, shape) or "type" not in shape]
    gone = [f"{where}: is no longer {shape.get('type')}"]
    return min((list(compare(shape, other, where)) for other in candidates), key=len, default=gone)


def _covers(wide, narrow):
    kinds = wide.get("type"), narrow.get("type")
    return kinds[0] in (None, kinds[1]) or kinds == ("number", "integer")


def _shapes(schema):
    """The alternatives of a union, or the one schema."""
    rest = {key: value for key, value in schema.items() if key not in {"anyOf", "oneOf", "const"}}
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        return [shape for choice in choices for shape in _shapes(rest | choice)]
    return [rest | {"enum": [schema["const"]]} if "const" in schema else rest]


def _is_closed(schema):
    return schema.get("additionalProperties") is False
