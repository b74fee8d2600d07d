"""The worker's jobs for webhooks and Kafka."""

from collections.abc import Iterator

from portal.core.db.session import transaction
from portal.core.events.readers import KAFKA, WEBHOOKS, has_news
from portal.core.features import POLL_SECONDS, Job, Worker
from portal.integrations.kafka_publisher import KafkaPublisher
from portal.integrations.webhooks.deliveries import queue_from_log
from portal.integrations.webhooks.notices import tell_of_next_stopped_webhook
from portal.integrations.webhooks.sending import A_WEBHOOK_IS_DUE, WebhookSender


def jobs(worker: Worker) -> Iterator[Job]:
    yield Job.reading_the_log("queue-webhooks", queue_from_log, has_news(WEBHOOKS))
    yield Job(
        "send-webhooks", POLL_SECONDS, worker.keep(WebhookSender()).step, when=A_WEBHOOK_IS_DUE
    )
    yield Job("tell-of-webhooks", 60, transaction()(tell_of_next_stopped_webhook))
    if worker.settings.kafka_bootstrap_servers:
        publisher = worker.keep(KafkaPublisher(worker.settings, worker.stopping))
        yield Job.reading_the_log("publish-to-kafka", publisher.publish_next_batch, has_news(KAFKA))
