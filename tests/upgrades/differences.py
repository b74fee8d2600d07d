"""Compares stored JSON with today's."""

GONE = "<gone>"


def differences(stored, today, place=()):
    """Today's value at each place where it is not the stored one. Additions do not count."""
    if isinstance(stored, list) and isinstance(today, list) and len(stored) == len(today):
        stored, today = ({str(n): v for n, v in enumerate(items)} for items in (stored, today))
    if not (isinstance(stored, dict) and isinstance(today, dict)):
        return {} if stored == today else {"/".join(place): today}
    found = {}
    for key, value in stored.items():
        found |= differences(value, today.get(key, GONE), (*place, key))
    return found
