"""What becomes of apps and their sign-ins in clean-up, erasure and export."""

from sqlalchemy import select

from portal.core.db.retention import A_COMPANYS_OWN, IDS_ONLY, Export, Table, older_than
from portal.oidc.logouts import IS_LOST
from portal.oidc.models import App, Consent, Grant, Logout
from portal.oidc.signing_keys import PUBLISHED_AFTER_RETIRING, SigningKey

_GOES_WITH_THE_MEMBERSHIP = "It is deleted when the membership ends"
_DELETED_APPS = select(App.id).where(App.deleted_at.is_not(None))

TABLES = [
    Table(
        App,
        not_erased=A_COMPANYS_OWN,
        export=Export(
            "apps",
            "id name redirect_uris home_url backchannel_logout_uri created_at deleted_at "
            "post_logout_redirect_uris require_pkce email_claim",
        ),
    ),
    Table(Consent, not_erased=_GOES_WITH_THE_MEMBERSHIP),
    Table(Grant, not_erased=_GOES_WITH_THE_MEMBERSHIP),
    Table(Logout, spent=lambda: IS_LOST & Logout.app_id.in_(_DELETED_APPS), not_erased=IDS_ONLY),
    Table(SigningKey, spent=older_than(SigningKey.retired_at, days=PUBLISHED_AFTER_RETIRING.days)),
]
