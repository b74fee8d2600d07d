"""An endpoint's secret and the headers that it signs.

A secret is derived from the portal's key and never stored, so the database alone cannot forge one.
"""

import base64
from datetime import UTC, datetime, timedelta

from standardwebhooks import Webhook

from portal.core import clock
from portal.core.signing import keyed_hash
from portal.integrations.webhooks.models import Endpoint

OLD_SECRET_LASTS = timedelta(hours=24)


def secret_of(endpoint: Endpoint) -> str:
    return _secret(endpoint, endpoint.secret_generation)


def old_secret_ends_at(endpoint: Endpoint) -> datetime | None:
    """When the secret from before the last rotation stops signing. None if it no longer does."""
    ends_at = endpoint.rotated_at and endpoint.rotated_at + OLD_SECRET_LASTS
    return ends_at if ends_at and clock.now() < ends_at else None


def signed_headers(endpoint: Endpoint, message_id: str, body: bytes) -> dict[str, str]:
    secrets = [secret_of(endpoint)]
    if old_secret_ends_at(endpoint):
        secrets.append(_secret(endpoint, endpoint.secret_generation - 1))
    now = datetime.now(UTC)  # the receiver compares it with its own clock
    return {
        "webhook-id": message_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": " ".join(Webhook(s).sign(message_id, now, body) for s in secrets),
    }


def _secret(endpoint: Endpoint, generation: int) -> str:
    key = keyed_hash("webhook", str(endpoint.id), str(generation))
    return f"whsec_{base64.b64encode(key).decode()}"
