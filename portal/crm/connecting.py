"""An owner connects the company's CRM, gives it a new address, reads it or disconnects it."""

import threading
from datetime import timedelta
from typing import NamedTuple
from urllib.parse import urlsplit
from uuid import UUID

from sqlalchemy import select, update

from portal.companies.access import Actor
from portal.companies.access_checks import authorize_owner
from portal.companies.events import Cause, IntegrationChanged
from portal.companies.locks import Lock
from portal.core import clock
from portal.core.db.rate_limits import Counter, Limit
from portal.core.db.session import db, transaction
from portal.core.errors import InvalidInput, Refusal
from portal.core.events.log import Change, record
from portal.core.i18n import N_, gettext
from portal.core.signing import seal, unseal
from portal.core.urls import MAX_ADDRESS_LENGTH
from portal.crm.connector import ConnectionFailed, Connector, CrmUser, Department, Trouble
from portal.crm.kinds import CONNECTORS, CrmKind
from portal.crm.models import Connection, Link
from portal.integrations.webhooks.retries import without_a_long_rest

_PURPOSE = "crm address"
# The worker keeps to the CRM's steady rate, and leaves its allowance for bursts to the pages.
_READS = (Limit(10, timedelta(minutes=1)),)


class NotConnected(Refusal):
    code = "IDENTITY_CRM_NOT_FOUND"
    status = 404
    message = N_("No CRM is connected")


class Directory(NamedTuple):
    departments: list[Department]
    users: list[CrmUser]


def connect(actor: Actor, kind: CrmKind, written: str) -> None:
    """Checks the address and saves it, or replaces the old one. Call it outside a transaction."""
    with transaction():
        authorize_owner(actor)
        try:
            address = CONNECTORS[kind].read_address(written[:MAX_ADDRESS_LENGTH])
        except ValueError as error:
            raise InvalidInput.at("address", str(error)) from None
        host = urlsplit(address).netloc
        _require_the_same_crm(connection_of(actor.company_id), host)
        _count_read(actor)
    maker_id = CONNECTORS[kind](address).check()
    with transaction():
        authorize_owner(actor, Lock.EXCLUSIVE)
        connection, now = connection_of(actor.company_id, lock=True), clock.now()
        _require_the_same_crm(connection, host)
        if connection is None:
            connection = Connection(company_id=actor.company_id, kind=kind, host=host)
            connection.departments, connection.free_at, connection.created_at = {}, now, now
            db.session.add(connection)
        connection.sealed_address, connection.maker_id = seal(_PURPOSE, address), maker_id
        connection.owner_id = actor.user_id
        _start_afresh(connection)
        record_about_crm(connection, actor.user_id, Cause.CRM_CONNECTED)


def read_directory(actor: Actor) -> tuple[Connection, Directory]:
    """Asks the CRM itself, since the portal keeps no copy. Call it outside a transaction."""
    crm = open_connector(connection := _connection_to_read(actor))
    return connection, Directory(crm.departments(), crm.users())


def retry_now(actor: Actor) -> None:
    """Checks the address, and queues whoever is in trouble. Call it outside a transaction."""
    open_connector(_connection_to_read(actor)).check()
    with transaction():
        authorize_owner(actor, Lock.SHARED)
        _start_afresh(require_connection(actor.company_id, lock=True))


def disconnect(actor: Actor, connection_id: UUID | None) -> None:
    lock_connection(actor, connection_id)
    end_connection(actor.company_id, actor.user_id)


def end_connection(company_id: UUID, actor_id: UUID | None) -> None:
    """Forgets the address and every match, and changes nobody in the CRM."""
    if connection := connection_of(company_id, lock=True):
        record_about_crm(connection, actor_id, Cause.CRM_DISCONNECTED)
        db.session.delete(connection)


def distrust_addresses_from(user_id: UUID) -> None:
    """For a stolen account: no newcomer goes to its CRM until an owner gives the address anew."""
    db.session.execute(update(Connection).filter_by(owner_id=user_id).values(owner_id=None))


def connection_of(company_id: UUID, *, lock: bool = False) -> Connection | None:
    query = select(Connection).filter_by(company_id=company_id)
    if lock:
        query = query.with_for_update(key_share=True).execution_options(populate_existing=True)
    return db.session.scalar(query)


def require_connection(company_id: UUID, *, lock: bool = False) -> Connection:
    if connection := connection_of(company_id, lock=lock):
        return connection
    raise NotConnected


def lock_connection(actor: Actor, connection_id: UUID | None) -> Connection:
    """The connection that the owner's page showed. Users' ids mean nothing in another."""
    authorize_owner(actor, Lock.EXCLUSIVE)
    if (connection := require_connection(actor.company_id, lock=True)).id != connection_id:
        raise NotConnected
    return connection


def open_connector(connection: Connection, giving_up: threading.Event | None = None) -> Connector:
    if (address := unseal(_PURPOSE, connection.sealed_address)) is None:
        raise ConnectionFailed(Trouble.ADDRESS_LOST)
    return CONNECTORS[connection.kind](address, giving_up)


def try_again(connection: Connection) -> None:
    """Queues whoever is in trouble. The connection is locked."""
    db.session.flush()
    troubled = update(Link).where(Link.connection_id == connection.id, Link.trouble.is_not(None))
    db.session.execute(troubled.values(due_at=clock.now(), version=Link.version + 1))


def record_about_crm(
    connection: Connection, actor_id: UUID | None, cause: Cause, about: UUID | None = None
) -> None:
    payload = IntegrationChanged(company_id=connection.company_id, name=connection.host)
    record(Change(about or connection.id, payload, actor_id, cause))


def _start_afresh(connection: Connection) -> None:
    """After its address has passed a check."""
    connection.trouble, connection.failures = None, 0
    connection.free_at = without_a_long_rest(connection.free_at, clock.now())
    try_again(connection)


def _connection_to_read(actor: Actor) -> Connection:
    with transaction():
        authorize_owner(actor)
        connection = require_connection(actor.company_id)
        _count_read(actor)
    return connection


def _require_the_same_crm(connection: Connection | None, host: str) -> None:
    if connection and connection.host != host:
        other = N_("%(host)s is connected. To connect another, disconnect it first")
        raise InvalidInput.at("address", gettext(other, host=connection.host))


def _count_read(actor: Actor) -> None:
    reads = Counter(f"crm reads:{actor.company_id}", _READS)
    reads.check()
    reads.hit()
