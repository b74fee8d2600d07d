"""Fills a database in bulk, with rows shaped as the portal would have left them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from uuid import UUID, uuid4

from benchmarks.rig import Owner, Site
from portal.invitations.events import InvitationChanged
from tests.support.system_roles import AGENT_ROLE_ID, OWNER_ROLE_ID

_FIRST_NAMES = "анна иван мария пётр ольга тимур алия денис вера олег нина артём софья"
_LAST_NAMES = "ким ли шевченко бондаренко коваль мельник цой черных седых гончар пак"

_COMPANIES = """
WITH made AS (
    SELECT gen_random_uuid() AS user_id, gen_random_uuid() AS company_id, n
    FROM generate_series(1, %(count)s) n
), users AS (
    INSERT INTO identity.users
        (id, phone_number, name, search_key, type, token_epoch, access_version, created_at)
    SELECT user_id, '+7901' || lpad(n::text, 7, '0'), 'Ольга', 'ольга', 'Agent', 0, 1, now()
    FROM made
), companies AS (
    INSERT INTO identity.companies (id, name, type, status, time_zone, created_at)
    SELECT company_id, 'Агентство ' || n, 'Agency', 'Active', 'Europe/Moscow', now() FROM made
)
INSERT INTO identity.role_assignments (id, company_id, user_id, role_id, created_at)
SELECT gen_random_uuid(), company_id, user_id, %(role)s, now() FROM made
RETURNING user_id, company_id
"""

# Every tenth goes to the first company. They are spread evenly over the days, oldest first.
_INVITATIONS = """
INSERT INTO identity.company_invitations (
    id, company_id, phone_number, target_role_id, status, expires_at, invitee_name, search_key,
    invited_by_user_id, accepted_by_user_id, accepted_at, declined_at, revoked_at,
    created_at, created_by_user_id, updated_at, version, account_search_key, is_indexed
)
SELECT
    md5('invitation' || n)::uuid, company_id, phone, %(role)s, status, at + interval '14 days',
    name, replace(name, 'ё', 'е'), user_id,
    CASE WHEN status = 'Accepted' THEN md5('user' || n)::uuid END,
    CASE WHEN status = 'Accepted' THEN later END,
    CASE WHEN status = 'Declined' THEN later END,
    CASE WHEN status = 'Revoked' THEN later END,
    at, user_id, at, CASE WHEN status = 'Pending' THEN 1 ELSE 2 END,
    CASE WHEN status = 'Accepted' THEN replace(name, 'ё', 'е') END, status <> 'Pending'
FROM plan JOIN owners USING (slot) ORDER BY n
"""
_PLAN = """
CREATE UNLOGGED TABLE plan AS
SELECT n, at, least(at + (n %% 4001) * interval '1 minute', now()) AS later,
    CASE WHEN n %% 10 = 0 THEN 1 ELSE 1 + n / 10 %% %(companies)s END AS slot,
    '+7902' || lpad((n::bigint * 7919 %% 10000000)::text, 7, '0') AS phone,
    (%(first)s::text[])[1 + n %% 13] || ' ' || (%(last)s::text[])[1 + n %% 11] AS name,
    CASE WHEN %(all_pending)s THEN 'Pending'
         WHEN n %% 17 < 8 THEN 'Accepted' WHEN n %% 17 < 10 THEN 'Declined'
         WHEN n %% 17 < 11 THEN 'Revoked'
         WHEN at > now() - interval '13 days' THEN 'Pending' ELSE 'Expired' END AS status
FROM generate_series(1, %(count)s) n,
    LATERAL (SELECT now() - %(days)s * (1 - n / %(count)s::float) * interval '1 day') times (at)
"""
_INVITEES = """
INSERT INTO identity.users
    (id, phone_number, name, search_key, type, token_epoch, access_version, created_at)
SELECT md5('user' || n)::uuid, phone, name, replace(name, 'ё', 'е'), 'Agent', 0, 1, later
FROM plan WHERE status = 'Accepted'
"""
_MEMBERSHIPS = """
INSERT INTO identity.agent_memberships
    (id, company_id, user_id, status, invitation_id, joined_at, version)
SELECT gen_random_uuid(), company_id, accepted_by_user_id, 'Active', id, accepted_at, 1
FROM identity.company_invitations WHERE status = 'Accepted'
"""
_HOLDERS = """
WITH made AS (
    SELECT gen_random_uuid() AS id, '+7903' || lpad((n + taken)::text, 7, '0') AS phone
    FROM generate_series(1, %(count)s) n, (SELECT count(*) FROM identity.users) users (taken)
), users AS (
    INSERT INTO identity.users
        (id, phone_number, name, search_key, type, token_epoch, access_version, created_at)
    SELECT id, phone, 'Вера', 'вера', 'Agent', 0, 1, now() FROM made
), role AS (
    INSERT INTO identity.role_definitions
        (id, code, name, kind, company_id, status, permissions, created_at)
    VALUES (%(role)s, %(code)s, %(code)s, 'Internal', %(company)s, 'Active', '{}', now())
)
INSERT INTO identity.role_assignments (id, company_id, user_id, role_id, created_at)
SELECT gen_random_uuid(), %(company)s, id, %(role)s, now() FROM made
"""
_GUESTS = """
INSERT INTO identity.users
    (id, phone_number, search_key, type, token_epoch, access_version, created_at)
SELECT id, phone_number, '', 'Investor', 0, 0, now() FROM identity.company_invitations
WHERE company_id = ANY(%(companies)s) ORDER BY created_at LIMIT %(count)s RETURNING id
"""
_THEIR_MEMBERSHIPS = """
INSERT INTO identity.agent_memberships (id, company_id, user_id, status, joined_at, version)
SELECT gen_random_uuid(), company_id, user_id, 'Active', now(), 1
FROM identity.role_assignments WHERE role_id = %(role)s
"""
# Each office has a recruiter: one of the company's members.
_OFFICES = """
WITH made AS (
    INSERT INTO identity.offices (id, company_id, name, created_at)
    SELECT md5('office' || n)::uuid, %(company)s, 'Офис ' || n, now()
    FROM generate_series(0, %(count)s - 1) n RETURNING id
)
UPDATE identity.companies SET office_ids = ARRAY(SELECT id FROM made) WHERE id = %(company)s
"""
_INTO_OFFICES = """
WITH recruiters AS (
    SELECT ARRAY(
        SELECT user_id FROM identity.agent_memberships WHERE company_id = %(company)s
        ORDER BY joined_at LIMIT %(count)s
    ) AS ids
)
UPDATE identity.company_invitations SET
    office_id = md5('office' || abs(hashtext(id::text)) %% %(count)s)::uuid,
    invited_by_user_id = ids[1 + abs(hashtext(id::text)) %% %(count)s],
    source = (ARRAY['Form', 'List', 'JoinLink', 'Api'])[1 + abs(hashtext(phone_number)) %% 4]
FROM recruiters WHERE company_id = %(company)s
"""
_MEMBERS_INTO_OFFICES = """
UPDATE identity.agent_memberships SET office_id = sent.office_id
FROM identity.company_invitations sent WHERE sent.id = invitation_id AND sent.office_id IS NOT NULL
"""
_SPELLS = """
INSERT INTO identity.team_spells
    (id, company_id, membership_id, office_id, recruiter_id, source, began_at, is_joining)
SELECT gen_random_uuid(), sent.company_id, member.id, sent.office_id, invited_by_user_id, source,
    joined_at, true
FROM identity.agent_memberships member
JOIN identity.company_invitations sent ON sent.id = invitation_id ORDER BY joined_at
"""
_SMS = """
INSERT INTO notifications.sms_messages (
    id, kind, status, phone_number, company_id, invitation_id, created_at, due_at, stale_at,
    attempts, sent_at, settled_at, provider
)
SELECT gen_random_uuid(), 'Invitation',
    CASE WHEN right(phone_number, 2) < '05' THEN 'Failed' ELSE 'Delivered' END,
    phone_number, company_id, id, created_at, created_at, expires_at,
    1, created_at, created_at, 'file'
FROM identity.company_invitations
"""
_COUNTS = """
TRUNCATE identity.ended_invitation_counts;
INSERT INTO identity.ended_invitation_counts
SELECT company_id, coalesce(office_id, '00000000-0000-0000-0000-000000000000'), status, count(*)
FROM identity.company_invitations WHERE is_indexed GROUP BY 1, 2, 3
"""
_EVENTS = """
INSERT INTO identity.events (event_id, type, subject_id, company_id, actor_id, payload, created_at)
SELECT gen_random_uuid(), %(type)s, id, company_id, invited_by_user_id, json_build_object(
    'companyId', company_id, 'id', id, 'phoneNumber', phone_number, 'targetRoleId', target_role_id,
    'status', status, 'invitedByUserId', invited_by_user_id,
    'acceptedByUserId', accepted_by_user_id, 'expiresAt', expires_at, 'version', version
), created_at
FROM identity.company_invitations
"""


def seed_companies(site: Site, count: int) -> list[Owner]:
    owners = [Owner(*row) for row in site.sql(_COMPANIES, count=count, role=OWNER_ROLE_ID)]
    site.sql(_THEIR_MEMBERSHIPS, role=OWNER_ROLE_ID)
    return owners


def seed_invitations(
    site: Site, owners: Sequence[Owner], count: int, *, days: int, all_pending: bool = False
) -> None:
    """The first owner's company gets a tenth of them, and its share of the rest."""
    site.sql(
        "CREATE UNLOGGED TABLE owners AS SELECT * FROM unnest(%(users)s::uuid[], "
        "%(companies)s::uuid[]) WITH ORDINALITY AS given (user_id, company_id, slot)",
        users=[owner.user_id for owner in owners],
        companies=[owner.company_id for owner in owners],
    )
    site.sql(
        _PLAN,
        count=count,
        days=days,
        all_pending=all_pending,
        companies=len(owners),
        first=_FIRST_NAMES.split(),
        last=_LAST_NAMES.split(),
    )
    site.sql(_INVITEES)
    with _search_indexes_built_afterwards(site):
        site.sql(_INVITATIONS, role=AGENT_ROLE_ID)
        site.sql(_MEMBERSHIPS)
    site.sql("DROP TABLE plan, owners")


def seed_holders(site: Site, owner: Owner, count: int) -> UUID:
    """A new role with that many members. Gives its id."""
    role_id = uuid4()
    site.sql(_HOLDERS, count=count, company=owner.company_id, role=role_id, code=role_id.hex)
    site.sql(_THEIR_MEMBERSHIPS, role=role_id)
    return role_id


def seed_guests(site: Site, owners: Sequence[Owner], count: int) -> list[UUID]:
    """Accounts for people whom these companies have invited. Each has its invitation's id."""
    companies = [owner.company_id for owner in owners]
    return [id_ for (id_,) in site.sql(_GUESTS, companies=companies, count=count)]


def seed_offices(site: Site, owner: Owner, count: int) -> None:
    """Spreads the company's invitations and members over them, and gives every team its past."""
    for statement in (_OFFICES, _INTO_OFFICES):
        site.sql(statement, company=owner.company_id, count=count)
    site.sql(_MEMBERS_INTO_OFFICES)
    site.sql(_SPELLS)


def seed_sms(site: Site) -> None:
    site.sql(_SMS)


def seed_events(site: Site) -> None:
    """One for each invitation, not yet numbered or read."""
    site.sql(_EVENTS, type=InvitationChanged.event_type)


def settle(site: Site) -> None:
    """Does what the worker and PostgreSQL would have done by now."""
    site.sql(_COUNTS)
    site.sql("VACUUM ANALYZE")
    site.sql("CHECKPOINT")


@contextmanager
def _search_indexes_built_afterwards(site: Site) -> Iterator[None]:
    """Which is several times quicker than filling them."""
    indexes = site.sql("SELECT indexname, indexdef FROM pg_indexes WHERE indexdef ~ 'fragments'")
    for name, _ in indexes:
        site.sql(f"DROP INDEX identity.{name}")
    yield
    for _, definition in indexes:
        site.sql(f"SET maintenance_work_mem = '512MB'; {definition}")
