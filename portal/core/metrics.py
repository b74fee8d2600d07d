"""Prometheus metrics."""

import os

from prometheus_client import REGISTRY, CollectorRegistry, Counter, generate_latest, multiprocess

# Processes that are given one folder by this variable add up their counts in it.
SHARED_FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"

INVITES = Counter(
    "identity_agent_invite_total", "Invite attempts: created, replayed or an error code", ["result"]
)


def render_metrics() -> bytes:
    if SHARED_FOLDER_VARIABLE not in os.environ:
        return generate_latest(REGISTRY)
    registry = CollectorRegistry()
    multiprocess.MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    return generate_latest(registry)
