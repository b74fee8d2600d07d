"""Compares two OpenAPI documents."""

from tests.upgrades.breaks import each_kept
from tests.upgrades.json_schemas import inlined, input_breaks, output_breaks


def openapi_breaks(released, today):
    released, today = inlined(released), inlined(today)
    for section, compare in (("paths", _route_breaks), ("webhooks", _webhook_breaks)):
        yield from each_kept(_operations(released[section]), _operations(today[section]), compare)


def _operations(paths):
    return {
        f"{method.upper()} {path}": operation
        for path, methods in paths.items()
        for method, operation in methods.items()
    }


def _route_breaks(old, new, where):
    if old["operationId"] != new["operationId"]:  # generated clients name their methods by it
        yield f"{where}: is no longer called {old['operationId']}"
    ways_in = new["security"]
    if ways_in and not (old["security"] and all(way in ways_in for way in old["security"])):
        yield f"{where}: now needs {' or '.join(name for way in ways_in for name in way)}"
    yield from input_breaks(_parameters(old), _parameters(new), f"{where} parameters")
    old_body, new_body = old.get("requestBody", {}), new.get("requestBody", {})
    if new_body.get("required") and not old_body.get("required"):
        yield f"{where}: now needs a body"
    yield from each_kept(_bodies(old_body), _bodies(new_body), input_breaks, f"{where} ")
    yield from each_kept(old["responses"], new["responses"], _response_breaks, f"{where} ")


def _response_breaks(old, new, where):
    headers = [_as_object(response.get("headers", {})) for response in (old, new)]
    yield from output_breaks(*headers, f"{where} headers")
    yield from each_kept(_bodies(old), _bodies(new), output_breaks, f"{where} ")


def _webhook_breaks(old, new, where):
    """The portal makes this request, so it is an output."""
    yield from output_breaks(_parameters(old), _parameters(new), f"{where} parameters")
    yield from _response_breaks(old["requestBody"], new["requestBody"], where)


def _bodies(message):
    return {kind: content["schema"] for kind, content in message.get("content", {}).items()}


def _parameters(operation):
    return _as_object({f"{p['in']}:{p['name']}": p for p in operation["parameters"]})


def _as_object(fields):
    return {
        "properties": {name: field["schema"] for name, field in fields.items()},
        "required": [name for name, field in fields.items() if field.get("required")],
    }
