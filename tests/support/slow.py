"""Tells which tests start other programs, from the names that they and their fixtures use."""

import ast
from collections import defaultdict
from functools import cache
from pathlib import Path

# The fixtures and helpers that start a browser, a broker, a server, a cluster or any process.
STARTERS = {
    "DailyBackups",
    "EmbeddedPostgres",
    "Installation",
    "bare_broker",
    "behind_apache",
    "behind_oauth2_proxy",
    "broker",
    "debian_server_url",
    "fault_run",
    "in_chromium",
    "multiprocessing",
    "new_kannel",
    "primary_and_standby",
    "real_bin",
    "running_broker",
    "running_cluster",
    "running_keycloak",
    "running_secure_broker",
    "subprocess",
    "sync_playwright",
    "through_pgbouncer",
}
_SHARED_FIXTURES = Path(__file__).parents[1] / "conftest.py"  # its one cluster serves every test


def starts_programs(path, names):
    """Follows the names through the definitions in the test's file and the conftest beside it."""
    files = {path, path.with_name("conftest.py")} - {_SHARED_FIXTURES}
    reached, new = set(), set(names)
    while new:
        reached |= new
        new = {used for file in files for name in new for used in _uses(file).get(name, ())}
        new -= reached
    return not reached.isdisjoint(STARTERS)


@cache
def _uses(file):
    """The names inside each of the file's functions, methods and classes."""
    uses = defaultdict(set)
    for node in ast.walk(ast.parse(file.read_bytes() if file.exists() else "")):
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            uses[node.name] |= {inner.id for inner in ast.walk(node) if isinstance(inner, ast.Name)}
    return uses
