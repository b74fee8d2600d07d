"""Which rows of a checked list go, and the digest by which a confirmation names them."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

from portal.companies.access import Access
from portal.invitations.preview import Verdict
from portal.workflows.cautions import Caution, cautions_about
from portal.workflows.imports.checking import JudgedRow, Row


@dataclass(frozen=True)
class Choice:
    new: list[Row]
    cautions: dict[int, Caution]  # by row number

    @classmethod
    def among(cls, access: Access, judged: Sequence[JudgedRow]) -> "Choice":
        new = [row for row, verdict in judged if verdict is Verdict.NEW]
        known = cautions_about(access, [row.phone for row in new if row.phone])
        return cls(new, {row.number: known[row.phone] for row in new if row.phone in known})

    def rows(self, *, despite_cautions: bool = False) -> list[Row]:
        """A number known to be wrong never goes with a list."""
        allowed = {None, *Caution} - {Caution.CORRECTED} if despite_cautions else {None}
        return [row for row in self.new if self.cautions.get(row.number) in allowed]


def digest_of(rows: Sequence[Row]) -> str:
    return hashlib.blake2s(repr(list(rows)).encode(), digest_size=12).hexdigest()
