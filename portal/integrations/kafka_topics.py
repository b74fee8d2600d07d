"""Creates the portal's topics."""

from contextlib import closing

from kafka import KafkaAdminClient

from portal.core.events.kafka_connection import connecting, connection_options
from portal.integrations.catalogue import kafka_topics
from portal.settings import Settings

BROKER_DEFAULT = -1


def create_missing_topics(settings: Settings, partitions: int, replication: int) -> list[str]:
    """Creates the topics that do not exist yet, and returns their names."""
    shape = {"num_partitions": partitions, "replication_factor": replication}
    with connecting(), closing(KafkaAdminClient(**connection_options(settings))) as admin:
        missing = sorted(kafka_topics(settings) - set(admin.list_topics()))
        if missing:
            admin.create_topics(dict.fromkeys(missing, shape))
    return missing


def narrower_topics(settings: Settings, names: list[str], partitions: int) -> dict[str, int]:
    """Of these topics, the ones with fewer partitions, and how many each has."""
    if not names:
        return {}
    with connecting(), closing(KafkaAdminClient(**connection_options(settings))) as admin:
        counts = {topic["name"]: len(topic["partitions"]) for topic in admin.describe_topics(names)}
    return {name: count for name, count in sorted(counts.items()) if count < partitions}
