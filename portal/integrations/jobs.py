"""The worker's jobs for webhooks and Kafka."""

from collections.abc import Iterator

from portal.core.db.session import transaction
from portal.core.features import POLL_SECONDS, Job, Worker
from portal.integrations.kafka_publisher import KafkaPublisher
from portal.integrations.webhooks.deliveries import queue_from_log
from portal.integrations.webhooks.notices import tell_of_next_stopped_webhook
from portal.integrations.webhooks.sending import WebhookSender


def jobs(worker: Worker) -> Iterator[Job]:
    yield Job.reading_the_log("queue-webhooks", queue_from_log)
    yield Job("send-webhooks", POLL_SECONDS, worker.keep(WebhookSender()).step)
    yield Job("tell-of-webhooks", 60, transaction()(tell_of_next_stopped_webhook))
    if worker.settings.kafka_bootstrap_servers:
        publisher = worker.keep(KafkaPublisher(worker.settings, worker.stopping))
        yield Job.reading_the_log("publish-to-kafka", publisher.publish_next_batch)
