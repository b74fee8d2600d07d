"""What becomes of webhooks and their deliveries in clean-up, erasure and export."""

from portal.core.db.retention import A_COMPANYS_OWN, Export, Table, older_than
from portal.integrations.webhooks.models import Delivery, Endpoint

TABLES = [
    Table(
        Endpoint,
        not_erased=A_COMPANYS_OWN,
        export=Export("webhooks", "id url event_types why_off created_at"),
    ),
    Table(Delivery, spent=older_than(Delivery.created_at, days=30)),
]
