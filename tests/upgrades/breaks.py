"""Compares the parts of two surfaces. Each break is a line that says where it is."""

from tests.upgrades.json_schemas import inlined, input_breaks, output_breaks


def each_kept(released, today, compare, prefix=""):
    for name, old in released.items():
        if name in today:
            yield from compare(old, today[name], prefix + name)
        else:
            yield f"{prefix}{name}: is gone"


def command_breaks(released, today):
    return each_kept(released, today, input_breaks)


def setting_breaks(released, today):
    return input_breaks(inlined(released), inlined(today), "settings")


def route_breaks(released, today):
    return (f"{route}: is gone" for route in released if route not in today)


def event_breaks(released, today):
    def compare(old, new, where):
        return output_breaks(inlined(old), inlined(new), where)

    return each_kept(released, today, compare)


def migration_breaks(released, today):
    def compare(old, new, where):
        if old != new:
            yield f"{where}: was edited"

    return each_kept(released, today, compare)
