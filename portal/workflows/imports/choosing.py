"""Which rows of a checked list go, and the digest by which a confirmation names them."""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from portal.companies.access import Access
from portal.core.i18n import gettext
from portal.invitations.preview import Verdict
from portal.workflows.cautions import Caution, cautions_about
from portal.workflows.imports.checking import Entry, JudgedRow, judge
from portal.workflows.imports.matching import Kind, Matching, matchings


@dataclass(frozen=True)
class Choice:
    """All by the entry's key. An unticked one is in none, so a later row does not repeat it."""

    judged: dict[str, JudgedRow[Entry]]
    new: dict[str, Entry | None]  # with the ids of its office and role; None if one is unknown
    cautions: dict[str, Caution]
    matching: dict[Kind, Matching]

    @classmethod
    def among(
        cls, access: Access, entries: Sequence[Entry], settled: Mapping[str, Mapping[str, str]]
    ) -> "Choice":
        judged = judge(access, [entry for entry in entries if entry.is_ticked])
        new = [entry for entry, verdict in judged if verdict is Verdict.NEW]
        known = cautions_about(access, [entry.phone for entry in new if entry.phone])
        matching = matchings(access, settled)
        return cls(
            {each.row.key: each for each in judged},
            {entry.key: _with_ids(entry, matching) for entry in new},
            {entry.key: known[entry.phone] for entry in new if entry.phone in known},
            matching,
        )

    def rows(self, *, despite_cautions: bool = False) -> list[Entry]:
        """A number known to be wrong never goes with a list."""
        allowed = {None, *Caution} - {Caution.CORRECTED} if despite_cautions else {None}
        return [e for key, e in self.new.items() if e and self.cautions.get(key) in allowed]

    def went(self, entry: Entry, invited_by_the_list: Collection[str]) -> bool:
        """An old tab may untick a row that has gone, and that does not call it back."""
        if entry.phone not in invited_by_the_list:
            return False
        if judged := self.judged.get(entry.key):
            return judged.verdict is not Verdict.REPEATED and entry.key not in self.new
        return entry.phone not in self._ticked_phones

    def left_out(
        self, entries: Sequence[Entry], invited_by_the_list: Collection[str]
    ) -> list[Entry]:
        ready = {entry.key for entry in self.rows()}
        return [e for e in entries if e.key not in ready and not self.went(e, invited_by_the_list)]

    @cached_property
    def _ticked_phones(self) -> set[str | None]:
        return {entry.phone for entry, _ in self.judged.values()}

    def why_not(self, entry: Entry) -> str | None:
        """None for one that will be invited."""
        if not entry.is_ticked:
            return gettext("Unticked")
        if entry.key not in self.new:
            return self.judged[entry.key].message
        if caution := self.cautions.get(entry.key):
            return caution.words
        if self.matching["office"].id_for(entry.office) is None:
            return gettext("Unknown office: %(name)s", name=entry.office)
        if self.matching["role"].id_for(entry.role) is None:
            return gettext("Unknown role: %(name)s", name=entry.role)
        return None


def digest_of(rows: Sequence[Entry]) -> str:
    return hashlib.blake2s(repr(list(rows)).encode(), digest_size=12).hexdigest()


def _with_ids(entry: Entry, matching: dict[Kind, Matching]) -> Entry | None:
    office, role = matching["office"].id_for(entry.office), matching["role"].id_for(entry.role)
    return None if office is None or role is None else entry._replace(office=office, role=role)
