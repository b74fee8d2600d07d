"""Stored values that a later release changes on purpose, because they were wrong.

The key is the place, as the failing test prints it, and the value is what stands there now:
`unittest.mock.ANY` if that varies, or `differences.GONE`. Say why beside each.
A line that no longer applies fails the test too.
"""

# Such as "identity.users/<id>/name".
ROWS = {}

# Such as "agency/members/items/<id>/name", under "answers" in the manifest.
ANSWERS = {}
