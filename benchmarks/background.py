"""The worker: how soon a change leaves, and how fast a backlog drains."""

import json
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime

import psutil
import psycopg
from kafka import KafkaProducer

from benchmarks.load import Server, inviting
from benchmarks.rig import (
    Site,
    cpu_seconds,
    family,
    invite,
    largest_megabytes,
    percentile,
    report,
    require,
    smsc_at,
    wait_for,
)
from benchmarks.seeding import seed_companies, seed_events, seed_invitations, settle
from portal.core.events.readers import KAFKA
from portal.integrations.kafka_publisher import PRODUCER_OPTIONS
from tests.support.broker import TOPICS, Broker, running_broker
from tests.support.fake_provider import Request, fake_provider

BACKLOG = 100_000
INVITES_A_SECOND = 50
SETTLING_SECONDS, IDLE_SECONDS = 45, 60  # spare connections close within the first


def invites_with_the_worker(site: Site) -> None:
    owners = seed_companies(site, 10_000)
    with _outside() as (settings, broker, arrivals), site.serve(worker=True, **settings) as server:
        load = inviting(site, Server.of(server), owners, {"phoneNumber": "+79100#"})
        load.run(3)
        result = load.run(10)
        made, ended_at = site.count("identity.company_invitations"), time.perf_counter()
        wait_for(lambda: _position(site, KAFKA) >= made)
        published = time.perf_counter() - ended_at
        wait_for(lambda: len(arrivals) >= made)
        sent = time.perf_counter() - ended_at
        require(len(broker.records()) >= made, "Kafka lacks events")
        used = largest_megabytes(server)
    figure = f"{result.per_second:.0f}/s, p99 {result.p99_ms:.0f} ms"
    report("Invites with the worker publishing and sending", figure)
    report("  drained after", f"Kafka {published:.1f} s, SMS {sent:.0f} s, of {made:,} in all")
    report("  largest process", f"{used:.0f} MB", "under 150 MB", met=used < 150)


def latency(site: Site) -> None:
    """From the time in the event, which is just before its commit."""
    (owner,) = seed_companies(site, 1)
    warm_up, count = 2 * INVITES_A_SECOND, 22 * INVITES_A_SECOND
    with (
        _outside() as (settings, broker, arrivals),
        site.serve(worker=True, **settings) as server,
        site.client(server, owner) as client,
        _arrivals_in(broker) as in_kafka,
    ):
        invite(client, count)  # until it has arrived, the worker is still starting
        wait_for(lambda: len(in_kafka) and len(arrivals))
        started_at = time.perf_counter()
        for number in range(count):
            time.sleep(max(started_at + number / INVITES_A_SECOND - time.perf_counter(), 0))
            invite(client, number)
        wait_for(lambda: len(in_kafka) > count and len(arrivals) > count)
    phones = "SELECT payload ->> 'phoneNumber', created_at FROM identity.events ORDER BY id"
    made: list[tuple[str, datetime]] = site.sql(phones)[warm_up:]
    for work, times in (("Commit to Kafka", in_kafka), ("Commit to the SMS provider", arrivals)):
        delays = [1000 * (times[phone] - at.timestamp()) for phone, at in made]
        middle, slow = percentile(delays, 50), percentile(delays, 99)
        report(work, f"p50 {middle:.0f} ms, p99 {slow:.0f} ms", "under 500 ms", met=slow < 500)


def drain(site: Site) -> None:
    seed_invitations(site, seed_companies(site, 1000), BACKLOG, days=1, all_pending=True)
    seed_events(site)
    settle(site)
    with running_broker() as broker:
        broker.create_topics()
        with site.worker(kafka_bootstrap_servers=broker.servers[0], notifications="off") as worker:
            first = wait_for(lambda: _position(site, KAFKA))
            started_at = time.perf_counter()
            wait_for(lambda: _position(site, KAFKA) == BACKLOG)
            ours = (BACKLOG - first) / (time.perf_counter() - started_at)
            used = largest_megabytes(worker)
        records = broker.records()
        require(len({record.key for record in records}) == BACKLOG, "Kafka lacks events")
    with running_broker() as broker:
        broker.create_topics()
        with closing(
            KafkaProducer(bootstrap_servers=list(broker.servers), **PRODUCER_OPTIONS)
        ) as bare:
            started_at = time.perf_counter()
            for record in records:
                bare.send(record.topic, record.value, record.key, record.headers)
            bare.flush()
            theirs = len(records) / (time.perf_counter() - started_at)
    figure = f"{ours:.0f}/s, {ours / theirs:.0%} of bare kafka-python's {theirs:.0f}/s"
    met = ours >= 5000 or ours >= 0.7 * theirs
    report("Draining 100,000 events to Kafka", figure, "5,000/s or 70%", met=met)
    report("  the worker", f"{used:.0f} MB", "under 150 MB", met=used < 150)


def expiry(site: Site) -> None:
    owners = seed_companies(site, 1000)
    seed_invitations(site, owners, BACKLOG, days=1, all_pending=True)
    site.sql("UPDATE identity.company_invitations SET expires_at = created_at + interval '1 ms'")
    settle(site)
    waits = []
    with site.serve() as server, site.client(server, owners[0]) as client, site.worker():
        invite(client, 0)
        wait_for(lambda: site.count("identity.events") > 1)
        first = site.sql("SELECT min(created_at) FROM identity.events WHERE actor_id IS NULL")[0][0]
        overdue = "identity.company_invitations WHERE status = 'Pending' AND expires_at < now()"
        while site.count(f"(SELECT FROM {overdue} LIMIT 1) one"):
            started_at = time.perf_counter()
            invite(client, len(waits) + 1)
            waits.append(1000 * (time.perf_counter() - started_at))
            time.sleep(0.2)
        seconds = time.time() - first.timestamp()
    require(site.count("identity.events WHERE actor_id IS NULL") == BACKLOG, "events are missing")
    figure = f"{seconds:.1f} s; the slowest invite meanwhile {max(waits):.0f} ms"
    report("Expiring 100,000", figure, "under 10 s", met=seconds < 10)


def idle(site: Site) -> None:
    """The web processes, the worker and PostgreSQL, once nothing is left to do."""
    (owner,) = seed_companies(site, 1)
    transactions = """
        SELECT xact_commit + xact_rollback FROM pg_stat_database WHERE datname = current_database()
    """
    with psycopg.connect(site.database_url) as connection:
        postgres = psutil.Process(connection.info.backend_pid).parent()

    def spent() -> float:
        """PostgreSQL's sessions count even after they have ended."""
        ended = sum(postgres.cpu_times()[2:4])
        return ended + cpu_seconds([*family(server), postgres, *postgres.children()])

    with _outside() as (settings, _, arrivals), site.serve(worker=True, **settings) as server:
        with site.client(server, owner) as client:
            invite(client, 0)
        wait_for(lambda: len(arrivals))
        time.sleep(SETTLING_SECONDS)
        ((made,),), cpu = site.sql(transactions), spent()
        time.sleep(IDLE_SECONDS)
        share = (spent() - cpu) / IDLE_SECONDS
        rate = (site.sql(transactions)[0][0] - made) / IDLE_SECONDS
    figure = f"{share:.1%} of a core; {rate:.1f} transactions a second"
    report("An idle portal", figure, "1%; 5", met=share <= 0.01 and rate <= 5)


@contextmanager
def _outside() -> Iterator[tuple[dict[str, str], Broker, dict[str, float]]]:
    """A broker, and a provider that speaks SMSC's protocol and notes when each SMS arrives."""
    arrivals: dict[str, float] = {}

    def answer(request: Request) -> object:
        if "mes" not in request.form:
            return {"status": 1}
        arrivals["+" + request.form["phones"].lstrip("+")] = time.time()
        return {"id": request.form["id"]}

    with running_broker() as broker, fake_provider() as provider:
        broker.create_topics()
        provider.always(answer)
        settings = {"kafka_bootstrap_servers": broker.servers[0], **smsc_at(provider.url)}
        yield settings, broker, arrivals


@contextmanager
def _arrivals_in(broker: Broker) -> Iterator[dict[str, float]]:
    """When a consumer saw each phone's event."""
    seen: dict[str, float] = {}
    done = threading.Event()

    def consume() -> None:
        with broker.consumer() as consumer:
            consumer.subscribe([TOPICS[0]])
            while not done.is_set():
                if (message := consumer.poll(0.1)) is not None and not message.error():
                    seen[json.loads(message.value())["phoneNumber"]] = time.time()

    thread = threading.Thread(target=consume)
    thread.start()
    try:
        yield seen
    finally:
        done.set()
        thread.join()


def _position(site: Site, reader: str) -> int:
    found = site.sql("SELECT position FROM identity.event_readers WHERE name = %(n)s", n=reader)
    return found[0][0] if found else 0
