"""The offices and roles that a list's words stand for."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from operator import attrgetter
from typing import Literal
from uuid import UUID

from flask_babel import force_locale

from portal.companies.access import Access
from portal.companies.offices import offices_of
from portal.companies.roles.definitions import roles_to_offer
from portal.core.i18n import Language
from portal.core.text import search_key

Kind = Literal["office", "role"]

AS_THE_REST = "rest"  # settles a word as whatever rows without one get
# In a draft's `settled`, by phone: whether a former member's number still means them.
HOLDERS, SAME_PERSON, NEW_PERSON = "holder", "same", "new"


@dataclass(frozen=True)
class Matching:
    """Matches a list's words to the offices or roles that this manager may give, and no others."""

    titles: dict[str, str]  # by id
    ids: dict[str, str]  # by folded name
    settled: Mapping[str, str]  # the manager's word for it, by folded text

    def id_for(self, written: str) -> str | None:
        """The id that the words mean: empty for the list's own choice, and None while unknown."""
        if not written:
            return ""
        key = search_key(written)
        found = self.ids.get(key) or self.settled.get(key)
        return "" if found == AS_THE_REST else found if found in self.titles else None

    def strangers(self, rows: Iterable[object], kind: Kind) -> list[tuple[str, str, int]]:
        """Their words that match no name: folded, as written, and how often. Unsettled first."""
        counts, spelling = Counter[str](), dict[str, str]()
        for text, times in Counter(filter(None, map(attrgetter(kind), rows))).items():
            if (key := search_key(text)) not in self.ids:
                counts[key] += times
                spelling.setdefault(key, text)
        found = [(key, spelling[key], times) for key, times in counts.most_common()]
        return sorted(found, key=lambda stranger: self.id_for(stranger[1]) is not None)


def matchings(access: Access, settled: Mapping[str, Mapping[str, str]]) -> dict[Kind, Matching]:
    offices = {office.id: office.name for office in offices_of(access)}
    roles = roles_to_offer(access)
    role_names = []
    for language in Language:
        with force_locale(language):
            role_names += [(role.id, role.title) for role in roles]
    titles = {role.id: role.title for role in roles}
    return {
        "office": _matching(offices, offices.items(), settled.get("office", {})),
        "role": _matching(titles, role_names, settled.get("role", {})),
    }


def _matching(
    titles: dict[UUID, str], names: Iterable[tuple[UUID, str]], settled: Mapping[str, str]
) -> Matching:
    ids = {search_key(name): str(id_) for id_, name in names}
    return Matching({str(id_): title for id_, title in titles.items()}, ids, settled)
