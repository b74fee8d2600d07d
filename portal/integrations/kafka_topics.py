"""Creates the portal's topics, and says why Kafka refuses one."""

from collections.abc import Iterable
from typing import Literal

from kafka import KafkaAdminClient
from kafka.errors import KafkaError, TopicAlreadyExistsError, for_code

from portal.core.documents import Document
from portal.core.events.kafka_connection import admin_client
from portal.integrations.catalogue import kafka_topics
from portal.settings import Settings

PARTITIONS = 6
MOST_REPLICAS = 3


class RefusedTopic(Document):
    topic: str
    action: Literal["create", "write"]  # a topic that an ACL hides looks like one to create
    cause: str

    def __str__(self) -> str:
        attempt = "find or create" if self.action == "create" else "write to"
        return f"cannot {attempt} the topic {self.topic} ({self.cause})"


class TopicsRefused(KafkaError):  # type: ignore[misc]
    def __init__(self, refusals: Iterable[RefusedTopic]) -> None:
        self.refusals = list(refusals)
        super().__init__("; ".join(map(str, self.refusals)))


def create_missing_topics(
    settings: Settings, partitions: int = PARTITIONS, replicas: int | None = None
) -> tuple[list[str], list[RefusedTopic]]:
    """Returns the topics that it created, and those that Kafka would not create."""
    with admin_client(settings) as admin:
        missing = sorted(kafka_topics(settings) - set(admin.list_topics()))
        if not missing:
            return [], []
        shape = {"num_partitions": partitions, "replication_factor": replicas or _replicas(admin)}
        answer = admin.create_topics(dict.fromkeys(missing, shape), raise_errors=False)
    created, refused = [], []
    for topic in sorted(answer["topics"], key=lambda topic: topic["name"]):
        error = for_code(topic["error_code"])
        if not topic["error_code"]:
            created.append(topic["name"])
        elif error is not TopicAlreadyExistsError:  # someone else has just made it
            cause = ": ".join(filter(None, [error.__name__, topic.get("error_message")]))
            refused.append(RefusedTopic(topic=topic["name"], action="create", cause=cause))
    return created, refused


def narrower_topics(settings: Settings, names: list[str], partitions: int) -> dict[str, int]:
    """Of these topics, the ones with fewer partitions, and how many each has."""
    if not names:
        return {}
    with admin_client(settings) as admin:
        counts = {topic["name"]: len(topic["partitions"]) for topic in admin.describe_topics(names)}
    # None at all: the broker has not heard of the topic yet, or hides it.
    return {name: count for name, count in sorted(counts.items()) if 0 < count < partitions}


def _replicas(admin: KafkaAdminClient) -> int:
    """Kafka 4 also lists a broker that is down, so a restart costs a new topic no replica."""
    return min(MOST_REPLICAS, len(admin.describe_cluster()["brokers"]))
