"""The worker's jobs for SMS: queueing, sending, and asking what became of them."""

from collections.abc import Iterator
from functools import partial

from portal.core.db.session import transaction
from portal.core.features import POLL_SECONDS, Job, Worker
from portal.sms.kafka_consumer import InvitationConsumer
from portal.sms.providers.registry import every_route, open_route
from portal.sms.queueing import queue_reminders, read_from_log
from portal.sms.sender.delivery_reports import check_next_batch
from portal.sms.sender.dispatching import Dispatcher
from portal.sms.sender.threads import CodeSender, InvitationSender

_CODES_AT_ONCE = 4


def jobs(worker: Worker) -> Iterator[Job]:
    settings, hear_events = worker.settings, read_from_log
    providers = {route: worker.keep(open_route(settings, route)) for route in every_route(settings)}
    dispatcher = Dispatcher(*providers.values())
    codes = worker.keep(CodeSender(dispatcher, _CODES_AT_ONCE))
    invitations = worker.keep(InvitationSender(dispatcher, settings.sms_concurrency))
    if settings.notifications == "kafka":
        hear_events = worker.keep(InvitationConsumer(settings)).read_next_batch

    yield Job.reading_the_log("queue-sms", hear_events)
    yield Job("send-codes", POLL_SECONDS, codes.step)
    yield Job("send-invitations", POLL_SECONDS, invitations.step)
    for route, provider in providers.items():
        name = "check-sms" if route == settings.sms_provider else f"check-{route}"
        yield Job(name, 2, partial(check_next_batch, provider, providers.keys() - {route}))
    if settings.notifications != "off":
        yield Job("queue-reminders", 60, transaction()(queue_reminders))
