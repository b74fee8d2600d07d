"""Stored values that a later release changes on purpose, because they were wrong.

Under each release, the key is the place, as the failing test prints it, and the value is what
stands there now: `unittest.mock.ANY` if that varies, or `differences.GONE`. Say why beside each.
A line that no longer applies fails the test too.
"""

from unittest.mock import ANY

from tests.upgrades.differences import GONE

_MEMBERSHIPS = "identity.agent_memberships"
_CONSENT = "740d4897-484a-463e-bab2-2cb3c68e524e,5829e4ae-b50c-4978-aff7-0c9d3f37bfa9"

ROWS = {
    "afa92d5": {
        # A second accept had overwritten the invitation that opened the membership, or its absence.
        f"{_MEMBERSHIPS}/aaab1004-1516-429f-a562-1c01e8bf9c19/invitation_id": (
            "e66a53af-112c-49a5-a1db-ab3845a9d846"
        ),
        f"{_MEMBERSHIPS}/aca19a6b-aefe-4c29-b862-ead3033ea5cf/invitation_id": None,
        # Its maker had lost every permission, so it was refused on every call.
        "identity.api_keys/4ce1cc00-75fa-4e68-8d43-9a85b859dc49/revoked_at": ANY,
    },
    "2871712": {
        # Search did not find it by the name that a manager had given the member.
        "identity.company_invitations/a0cf5b48-9ef7-4814-b88c-d76a7411b9eb/account_search_key": (
            "кирилл громов кирилл г."
        ),
        # The scope `email` was dropped in silence, so the app may have been asking for it.
        f"integrations.app_consents/{_CONSENT}/scopes": (
            ["email", "offline_access", "openid", "phone", "profile"]
        ),
        "integrations.app_grants/e818ea7a-f4f4-4427-8569-9f4a727a30d4/scope": (
            "openid profile phone offline_access email"
        ),
    },
}

# No token opens an erased account, not even one that is issued afterwards, as the test's is.
_ERASED = {
    **{f"erased/me/{field}": GONE for field in ("userId", "phoneNumber", "name", "memberships")},
    **{f"erased/agent-invitations/{field}": GONE for field in ("items", "nextCursor")},
    "erased/me/type": ANY,  # the problem's
}

# Under "answers" in the manifest.
ANSWERS = {
    "afa92d5": {
        # A member with no name of their own goes by the one on their invitation.
        "agency/members/items/e08676a2-fba1-47c2-a9db-2bb2e762b655/name": "Зоя Фомина",
        **_ERASED,
    },
    "2871712": _ERASED,
}

# Under "pages" in both manifests: by the end of the address, each text and what stands for it now.
PAGES = {
    # The agency's name for a person comes before their own.
    "/team": {"Елена Титова": "Лена"},
}
