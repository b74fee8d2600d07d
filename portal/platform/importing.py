"""Imports a platform's dump, all or nothing. It can run again while the portal serves."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, BinaryIO
from uuid import UUID

from sqlalchemy import exists, select, text

from portal.accounts.operator_log import OperatorAction, log_action
from portal.accounts.operators import SHELL
from portal.companies.errors import CompanyNotFound
from portal.companies.events import MembershipChanged, UserAccessChanged
from portal.companies.locks import Lock, get_company
from portal.companies.models import (
    Company,
    CompanyInfo,
    CompanyStatus,
    RoleAssignment,
    agent_role_id,
    owner_role_id,
)
from portal.core.db.session import advisory_lock, db, is_one_of
from portal.core.errors import InvalidInput, Refusal
from portal.core.events.log import withholding
from portal.core.i18n import gettext
from portal.platform.companies import put_companies, unchanged_companies
from portal.platform.dump import Dump, DumpLine, RecordKind
from portal.platform.members import MemberRecord, put_members, unchanged_members
from portal.platform.results import PutOutcome, Result
from portal.platform.roles import archived_roles, put_roles, unchanged_roles, vacate_names
from portal.platform.users import put_users, unchanged_users, vacate_phones

Progress = Callable[[str, int], None]  # a stage, and how many lines it has done

_UNHURRIED = "SET LOCAL statement_timeout = 0; SET LOCAL idle_in_transaction_session_timeout = 0"


@dataclass
class ImportReport:
    faults: dict[int, str]  # by line. With any, the caller must roll back
    counts: Counter[tuple[RecordKind, Result]] = field(default_factory=Counter)
    updated_lines: list[int] = field(default_factory=list)
    without_a_mobile: int = 0

    def total(self, result: Result) -> int:
        return sum(self.counts[kind, result] for kind in RecordKind)


def import_dump(file: BinaryIO, progress: Progress) -> ImportReport:
    """Imports the file. It compares first, with no lock, so only what changes waits for it."""
    db.session.execute(text(_UNHURRIED))
    advisory_lock("platform import")
    dump = Dump()
    for number in dump.read(file):
        progress("read", number)
    run = _Import(dump, progress)
    run.drop_unchanged()
    run.lock_companies()
    with withholding(MembershipChanged, UserAccessChanged):  # the platform's services know it all
        run.put_all()
    report = run.report
    said = ", ".join(f"{result} {report.total(result)}" for result in Result)
    log_action(SHELL, OperatorAction.IMPORTED, detail=said)
    return report


class _Import:
    def __init__(self, dump: Dump, progress: Progress) -> None:
        self._dump, self._progress = dump, progress
        self.report = ImportReport(dump.faults, without_a_mobile=dump.users_without_a_mobile())
        self._new_companies: dict[UUID, int] = {}  # and their lines
        self._founders: dict[UUID, UUID] = {}  # by company, until they are admitted

    def drop_unchanged(self) -> None:
        done = 0
        for kind in RecordKind:
            for lines in self._dump.chunks(kind, only_stored=True):
                same = _unchanged(kind, lines)
                self._dump.drop([line.number for line in lines if line.id in same])
                self.report.counts[kind, Result.UNCHANGED] += len(same)
                self._progress("compared", done := done + len(lines))

    def lock_companies(self) -> None:
        """Locks the companies that change, before any account, as every action does."""
        stored = select(Company.id).where(is_one_of(Company.id, self._dump.company_ids()))
        for company_id in db.session.scalars(stored.order_by(Company.id)).all():
            get_company(company_id, Lock.EXCLUSIVE)

    def put_all(self) -> None:
        for lines in self._dump.chunks(RecordKind.USER, only_stored=True):
            vacate_phones(_by_id(lines))
        for lines in self._dump.chunks(RecordKind.ROLE, only_stored=True):
            vacate_names(_by_id(lines))
        done = 0
        for kind in RecordKind:
            if kind is RecordKind.MEMBER:
                for company_id in self._dump.members_among(self._founders):
                    del self._founders[company_id]  # their own line says what they hold
            for chunk in self._dump.chunks(kind):
                if lines := [line for line in chunk if self._names_nothing_bad(kind, line)]:
                    self._note(kind, lines, self._put(kind, lines))
                self._progress("stored", done := done + len(chunk))
        for company_id in list(self._founders):
            self._put_members(company_id, {})
        self._require_owners()

    def _put(self, kind: RecordKind, lines: list[DumpLine]) -> Mapping[UUID, PutOutcome]:
        records = _by_id(lines)
        match kind:
            case RecordKind.USER:
                return put_users(records, announce=False)
            case RecordKind.COMPANY:
                return put_companies(SHELL, records, announce=False)
            case RecordKind.ROLE:
                return put_roles(records)
            case RecordKind.MEMBER:
                return self._put_members(lines[0].company_id, records)

    def _put_members(
        self, company_id: UUID | None, records: dict[UUID, MemberRecord]
    ) -> Mapping[UUID, PutOutcome]:
        """A new company's `ownerUserId` comes in with its first members, as its owner."""
        if (company := _stored_company(company_id)) is None:
            return dict.fromkeys(records, InvalidInput.at("companyId", CompanyNotFound().title))
        if company.is_closed:  # a dump may still list them, but it has no members
            return dict.fromkeys(records, Result.UNCHANGED)
        if founder_id := self._founders.pop(company.id, None):
            records = {founder_id: MemberRecord.read({"roleIds": [owner_role_id()]})} | records
        return put_members(company, _without_archived(company, records), announce=False)

    def _names_nothing_bad(self, kind: RecordKind, line: DumpLine) -> bool:
        if not self._dump.bad_ids:
            return True
        named = [
            line.id if kind is RecordKind.MEMBER else None,
            *getattr(line.record, "role_ids", ()),
        ]
        named += [getattr(line.record, "owner_user_id", line.company_id)]
        if self._dump.bad_ids.isdisjoint(named):
            return True
        self._dump.note_bad(kind, line.id, line.company_id)
        return False

    def _note(
        self, kind: RecordKind, lines: list[DumpLine], outcomes: Mapping[UUID, PutOutcome]
    ) -> None:
        for line in lines:
            outcome = outcomes[line.id]
            if isinstance(outcome, Refusal):
                self._dump.refuse(line.number, outcome)
                self._dump.note_bad(kind, line.id, line.company_id)
                continue
            self.report.counts[kind, outcome] += 1
            if outcome is Result.UPDATED:
                self.report.updated_lines.append(line.number)
            elif kind is RecordKind.COMPANY and outcome is Result.CREATED:
                self._new_companies[line.id] = line.number
                if line.record.owner_user_id:
                    self._founders[line.id] = line.record.owner_user_id

    def _require_owners(self) -> None:
        """Marks each new company with no owner as bad.

        For the others, the actions themselves refuse.
        """
        has_an_owner = exists().where(
            RoleAssignment.company_id == Company.id,
            RoleAssignment.role_id == owner_role_id(),
            RoleAssignment.ended_at.is_(None),
        )
        whole = is_one_of(Company.id, self._new_companies.keys() - self._dump.incomplete_teams)
        lacking = select(Company.id).where(
            whole, Company.status != CompanyStatus.CLOSED, ~has_an_owner
        )
        for company_id in db.session.scalars(lacking):
            self._dump.faults[self._new_companies[company_id]] = gettext(
                "The company would have no owner"
            )


def _by_id(lines: Iterable[DumpLine]) -> dict[UUID, Any]:
    return {line.id: line.record for line in lines}


def _stored_company(company_id: UUID | None) -> CompanyInfo | None:
    with suppress(CompanyNotFound):
        return get_company(company_id or UUID(int=0))
    return None


def _unchanged(kind: RecordKind, lines: list[DumpLine]) -> set[UUID]:
    records = _by_id(lines)
    match kind:
        case RecordKind.USER:
            return unchanged_users(records)
        case RecordKind.COMPANY:
            return unchanged_companies(records)
        case RecordKind.ROLE:
            return unchanged_roles(records)
        case RecordKind.MEMBER:
            company = _stored_company(lines[0].company_id)
            return unchanged_members(company, records) if company else set()


def _without_archived(
    company: CompanyInfo, records: dict[UUID, MemberRecord]
) -> dict[UUID, MemberRecord]:
    """Drops the company's archived roles, which a dump may still list but nobody holds."""
    named = {id_ for each in records.values() for id_ in each.role_ids}
    if named <= {agent_role_id(), owner_role_id()} or not (archived := archived_roles(company.id)):
        return records
    return {
        id_: each.model_copy(update={"role_ids": [r for r in each.role_ids if r not in archived]})
        for id_, each in records.items()
    }
