"""The time zones that Settings offers."""

from zoneinfo import ZoneInfo

from babel import Locale

from portal.companies.profile.details import time_zones
from portal.core import clock
from portal.core.i18n import current_language
from portal.settings import current_settings
from portal.web.shared.times import zone_name


def zone_choices(*chosen: str, everywhere: bool) -> dict[str, list[tuple[str, str]]]:
    """Zones and their names by country, west to east: the portal's countries and the chosen zones'.

    With `everywhere`, all other countries follow.
    """
    zones, now = time_zones(), clock.now()
    names = Locale.parse(current_language()).territories
    countries = [*current_settings().phone_regions, *(zones[z] for z in chosen if z in zones)]
    if everywhere:
        countries += sorted(set(zones.values()), key=lambda code: names.get(code, code))
    choices = {}
    for country in dict.fromkeys(countries):
        own = [(zone, zone_name(zone)) for zone in zones if zones[zone] == country]
        own.sort(key=lambda each: (now.astimezone(ZoneInfo(each[0])).utcoffset(), each[1]))
        if own:
            choices[names.get(country, country)] = own
    return choices
