"""Which rows of a checked list go, and the digest by which a confirmation names them."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from pydantic_core import to_json

from portal.chasing.warnings import InviteWarning, holders_in_doubt, warnings_about
from portal.companies.access import Access
from portal.core.i18n import N_, gettext
from portal.invitations.inviting.preview import Verdict, live_to
from portal.lists.checking import JudgedRow, ListEntry, judge
from portal.lists.matching import HOLDERS, NEW_PERSON, Kind, Matching, matchings

INVITED_ELSEWHERE = "elsewhere"  # in a draft's `settled`: role ids, by phone
WHOSE_NUMBER = N_("A former member's number: say above who this is")


@dataclass(frozen=True)
class Cautions:
    """What the company knows against these people, with the manager's word on who they are."""

    warnings: dict[str, InviteWarning]  # these two by phone
    in_doubt: dict[str, str | None]  # a former member of another name had the number
    said: Mapping[str, str]

    @classmethod
    def about(
        cls, access: Access, people: Sequence[ListEntry], settled: Mapping[str, Mapping[str, str]]
    ) -> "Cautions":
        names, said = (
            {entry.phone: entry.name for entry in people if entry.phone},
            settled.get(HOLDERS, {}),
        )
        in_doubt, known = holders_in_doubt(access, names), warnings_about(access, names)
        said = {phone: said[phone] for phone in in_doubt if phone in said}
        standing = {
            phone: each.for_a_new_person() if said.get(phone) == NEW_PERSON else each
            for phone, each in known.items()
        }
        return cls({phone: each for phone, each in standing.items() if each}, in_doubt, said)

    def only_of(self, phones: Collection[str | None]) -> "Cautions":
        in_doubt = {phone: name for phone, name in self.in_doubt.items() if phone in phones}
        return Cautions(
            self.warnings, in_doubt, {p: said for p, said in self.said.items() if p in phones}
        )

    def is_unsaid(self, entry: ListEntry) -> bool:
        return entry.phone in self.in_doubt and entry.phone not in self.said

    def is_a_new_person(self, entry: ListEntry) -> bool:
        return self.said.get(entry.phone or "") == NEW_PERSON


@dataclass(frozen=True)
class Choice:
    """What becomes of each row, by the entry's key. An unticked row is in none of these."""

    judged: dict[str, JudgedRow]
    new: dict[str, ListEntry | None]  # with the ids of its office and role; None if one is unknown
    warnings: dict[str, InviteWarning]
    matching: dict[Kind, Matching]
    main_rows: dict[str, ListEntry]  # by phone: the row that stands for the person
    cautions: Cautions

    @classmethod
    def among(
        cls, access: Access, entries: Sequence[ListEntry], settled: Mapping[str, Mapping[str, str]]
    ) -> "Choice":
        matching, ticked = matchings(access, settled), [e for e in entries if e.is_ticked]
        main_rows = main_rows_of(entries, matching)
        own = [entry for entry in ticked if not entry.phone or main_rows[entry.phone] is entry]
        judged = {entry.key: JudgedRow(entry, Verdict.REPEATED) for entry in ticked}
        judged |= {each.row.key: each for each in judge(access, own)}
        elsewhere = _still_invited(access, settled.get(INVITED_ELSEWHERE, {}))
        judged |= {
            e.key: JudgedRow(e, Verdict.ALREADY_INVITED) for e in own if e.phone in elsewhere
        }
        new = [entry for entry, verdict in judged.values() if verdict is Verdict.NEW]
        cautions = Cautions.about(access, new, settled)
        known = cautions.warnings
        return cls(
            judged,
            {entry.key: with_ids(entry, matching) for entry in new},
            {entry.key: known[entry.phone] for entry in new if entry.phone in known},
            matching,
            main_rows,
            cautions,
        )

    def rows(self, *, despite_warnings: bool = False) -> list[ListEntry]:
        """Those that go. A number known to be wrong never goes with a list."""

        def may_go(warning: InviteWarning | None) -> bool:
            return warning is None or (despite_warnings and not warning.is_a_wrong_number)

        return [
            entry._replace(new_person=True) if self.cautions.is_a_new_person(entry) else entry
            for key, entry in self.new.items()
            if entry and may_go(self.warnings.get(key)) and not self.cautions.is_unsaid(entry)
        ]

    @property
    def removed(self) -> int:
        """How many of the rows with a warning are of people who were removed from the team."""
        warned = (
            warning
            for key, warning in self.warnings.items()
            if (entry := self.new[key]) and not self.cautions.is_unsaid(entry)
        )
        return sum(each.was_removed and not each.is_a_wrong_number for each in warned)

    @property
    def unsaid(self) -> int:
        return sum(self.cautions.is_unsaid(entry) for entry in self.new.values() if entry)

    def went(self, entry: ListEntry, invited_by_the_list: Collection[str]) -> bool:
        """Whether the list invited this row. Unticking it in an old tab does not call it back."""
        if entry.phone not in invited_by_the_list or entry.key in self.new:
            return False
        return self.main_rows[str(entry.phone)].key == entry.key

    def left_out(
        self, entries: Sequence[ListEntry], invited_by_the_list: Collection[str]
    ) -> list[ListEntry]:
        ready = {entry.key for entry in self.rows()}
        return [e for e in entries if e.key not in ready and not self.went(e, invited_by_the_list)]

    def why_not(self, entry: ListEntry) -> str | None:
        """Why the row will not be invited, or None if it will."""
        if why := why_passed_over(entry, self.main_rows):
            return why
        if entry.key not in self.new:
            return self.judged[entry.key].message
        if self.cautions.is_unsaid(entry):
            return gettext(WHOSE_NUMBER)
        if known := self.warnings.get(entry.key):
            return known.words
        return why_unmatched(entry, self.matching)


def why_passed_over(entry: ListEntry, main_rows: Mapping[str, ListEntry]) -> str | None:
    """Why the row stands for nobody: it is unticked, or another row has the same person."""
    if not entry.is_ticked:
        return entry.left_out_because or gettext("Unticked")
    if not entry.phone or (main := main_rows[entry.phone]).key == entry.key:
        return None
    if main.is_ticked:
        return gettext("The same number as in row %(number)d", number=main.number)
    return gettext("The same number as in row %(number)d, which is unticked", number=main.number)


def why_unmatched(entry: ListEntry, matching: dict[Kind, Matching]) -> str | None:
    if matching["office"].id_for(entry.office) is None:
        return gettext("Unknown office: %(name)s", name=entry.office)
    if matching["role"].id_for(entry.role) is None:
        return gettext("Unknown role: %(name)s", name=entry.role)
    return None


def digest_of(rows: Sequence[ListEntry]) -> str:
    return hashlib.blake2s(to_json(rows), digest_size=12).hexdigest()


def with_ids(entry: ListEntry, matching: dict[Kind, Matching]) -> ListEntry | None:
    if not (entry.office or entry.role):
        return entry
    office, role = matching["office"].id_for(entry.office), matching["role"].id_for(entry.role)
    return None if office is None or role is None else entry._replace(office=office, role=role)


def main_rows_of(
    entries: Sequence[ListEntry], matching: dict[Kind, Matching]
) -> dict[str, ListEntry]:
    """Each person's first row that could go, or else their first. Its tick decides for them all."""
    copies = defaultdict(list)
    for entry in entries:
        if entry.phone:
            copies[entry.phone].append(entry)
    return {
        phone: rows[0]
        if len(rows) == 1
        else min(rows, key=lambda row: (bool(row.left_out_because), not with_ids(row, matching)))
        for phone, rows in copies.items()
    }


def _still_invited(access: Access, roles_by_phone: Mapping[str, str]) -> set[str]:
    """The phones that sending found invited by another office, and that still are."""
    rivals = live_to(access.company.id, list(roles_by_phone)) if roles_by_phone else ()
    return {phone for _, phone, role_id in rivals if roles_by_phone[phone] == str(role_id)}
