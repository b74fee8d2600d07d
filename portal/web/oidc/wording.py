"""The plain words for an app's settings and mistakes. Each mistake says what to do."""

from portal.core.i18n import N_, gettext
from portal.oidc.models import EmailClaim, Mistake

_MISTAKES = {
    Mistake.REDIRECT: N_(
        "The request had a redirect address that is not in the settings. "
        "Add it only if it is your app's own: anyone can send such a request."
    ),
    Mistake.LOGOUT_REDIRECT: N_(
        "The request to sign out had an address that is not in the settings. "
        "If it is your app's own, add it to the addresses after logout."
    ),
    Mistake.NO_PKCE: N_(
        "The app sent neither PKCE nor a nonce. "
        "Turn PKCE on in the app, or allow signing in without it in the settings here."
    ),
    Mistake.WRONG_PKCE: N_("The app's PKCE did not check out. Choose the method S256 in the app."),
    Mistake.SCOPE: N_("The app asked for the wrong scope. Paste the scope from this page."),
    Mistake.FLOW: N_(
        "The app asked for a way of signing in that the portal lacks. "
        "Choose the authorization code flow in the app."
    ),
    Mistake.SECRET: N_(
        "The app sent a wrong secret, or none. Make a new secret and paste it into the app."
    ),
    Mistake.CODE: N_(
        "The app's code was over two minutes old, or came with another redirect address."
    ),
    Mistake.REUSE: N_(
        "The app used a code or a refresh token again, so that sign-in was ended. "
        "If this repeats, tell the app's makers."
    ),
    Mistake.OTHER: N_("The request could not be followed. Show this to whoever set the app up."),
}


def mistake_in_words(mistake: Mistake) -> str:
    return gettext(_MISTAKES[mistake])


def email_claims() -> dict[EmailClaim, str]:
    return {
        EmailClaim.FIXED: gettext("A made-up address that never changes"),
        EmailClaim.MEMBER: gettext("The member's own, once an owner approves it"),
    }
