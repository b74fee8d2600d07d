"""The `kafka` commands."""

import threading
import time
from contextlib import closing

import click
from kafka.errors import KafkaError

from portal.cli.context import operator_session, print_json
from portal.core.db.session import transaction
from portal.core.events.readers import KAFKA, position_of, rewind
from portal.core.telemetry.logs import configure_logs
from portal.integrations.catalogue import kafka_topics
from portal.integrations.kafka_publisher import KafkaPublisher
from portal.integrations.kafka_topics import (
    MOST_REPLICAS,
    PARTITIONS,
    TopicsRefused,
    create_missing_topics,
    narrower_topics,
)
from portal.settings import load_settings


@click.group()
def kafka() -> None:
    """Create the topics, and publish events again."""


@kafka.command()
@click.option("--partitions", type=click.IntRange(1), default=PARTITIONS, show_default=True)
@click.option(
    "--replication-factor",
    type=click.IntRange(1),
    help=f"[default: one for each broker, up to {MOST_REPLICAS}]",
)
def create_topics(partitions: int, replication_factor: int | None) -> None:
    """Create those of the topics that are missing."""
    configure_logs("warning")
    settings = load_settings()
    settings.require_kafka()
    try:
        created, refused = create_missing_topics(settings, partitions, replication_factor)
        if refused:
            raise TopicsRefused(refused)
        existing = sorted(kafka_topics(settings) - {*created})
        narrower = narrower_topics(settings, existing, partitions)
    except KafkaError as error:
        raise click.ClickException(f"Kafka did not create the topics: {error}") from None
    for name, count in narrower.items():
        click.echo(f"Warning: {name} has only {count} of {partitions} partitions.", err=True)
    print_json(created=created, existing=existing)


@kafka.command()
@click.option("--from", "first", metavar="POSITION", type=click.IntRange(0), required=True)
def republish(first: int) -> None:
    """Publish again every event from this position on, with the same ids."""
    with (
        operator_session() as settings,
        closing(KafkaPublisher(settings, threading.Event())) as publisher,
    ):
        settings.require_kafka()
        with transaction():
            last = rewind(KAFKA, to=max(first - 1, 0))
        if first > last:
            raise click.ClickException(f"Kafka has been sent only up to position {last}")
        try:
            while _published() < last:
                if not publisher.publish_or_raise():
                    time.sleep(0.1)  # a worker is doing it
        except KafkaError as error:
            raise click.ClickException(
                f"stopped after position {_published()}, and a worker will do the rest: {error}"
            ) from None
    print_json(fromPosition=first, toPosition=last)


def _published() -> int:
    with transaction():
        return position_of(KAFKA)
