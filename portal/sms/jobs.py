"""The worker's jobs for SMS: queueing, sending, and asking what became of them."""

from collections.abc import Iterator
from functools import partial

from portal.core.db.session import transaction
from portal.core.events.readers import NOTIFICATIONS, has_news
from portal.core.features import POLL_SECONDS, Job, Worker
from portal.sms.kafka_consumer import InvitationConsumer
from portal.sms.providers.registry import every_route, open_route
from portal.sms.queueing import queue_reminders, read_from_log
from portal.sms.sender.claiming import A_CODE_IS_DUE, AN_INVITATION_IS_DUE
from portal.sms.sender.delivery_reports import A_CHECK_IS_DUE, check_next_batch
from portal.sms.sender.dispatching import Dispatcher
from portal.sms.sender.threads import CodeSender, InvitationSender

_CODES_AT_ONCE = 4


def jobs(worker: Worker) -> Iterator[Job]:
    settings = worker.settings
    providers = {route: worker.keep(open_route(settings, route)) for route in every_route(settings)}
    dispatcher = Dispatcher(*providers.values())
    codes = worker.keep(CodeSender(dispatcher, _CODES_AT_ONCE))
    invitations = worker.keep(InvitationSender(dispatcher, settings.sms_concurrency))

    if settings.notifications == "kafka":
        consumer = worker.keep(InvitationConsumer(settings))
        yield Job.reading_the_log("queue-sms", consumer.read_next_batch, when=None)
    else:
        yield Job.reading_the_log("queue-sms", read_from_log, has_news(NOTIFICATIONS))
    yield Job("send-codes", POLL_SECONDS, codes.step, when=A_CODE_IS_DUE)
    yield Job("send-invitations", POLL_SECONDS, invitations.step, when=AN_INVITATION_IS_DUE)
    for route, provider in providers.items():
        name = "check-sms" if route == settings.sms_provider else f"check-{route}"
        check = partial(check_next_batch, provider, providers.keys() - {route})
        yield Job(name, 2, check, when=A_CHECK_IS_DUE)
    if settings.notifications != "off":
        yield Job("queue-reminders", 60, transaction()(queue_reminders))
