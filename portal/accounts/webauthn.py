"""WebAuthn: the challenges that a browser is given, and the checks of its answers."""

import json
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any
from uuid import UUID

import webauthn
from sqlalchemy import exists, select
from webauthn.helpers import (
    parse_authentication_credential_json,
    parse_client_data_json,
    parse_registration_credential_json,
)
from webauthn.helpers.structs import (
    AuthenticatorSelectionCriteria,
    PublicKeyCredentialDescriptor,
    ResidentKeyRequirement,
    UserVerificationRequirement,
)

from portal.accounts.passkeys import Passkey, passkeys_of, relying_party
from portal.accounts.users import NameRequest, User, lock_user
from portal.core import clock
from portal.core.db.rate_limits import Counter, Limit
from portal.core.db.session import db
from portal.core.errors import InvalidInput, RateLimited, Refusal
from portal.core.i18n import N_, gettext
from portal.core.phones import mask_phone
from portal.core.signing import seal, unseal
from portal.core.urls import origin_of
from portal.settings import current_settings

MAX_PASSKEYS = 10
CHALLENGE_LASTS = timedelta(hours=1)  # autofill waits for as long as the page is open

_TO_ANSWER_MS = 300_000  # as WebAuthn recommends: the library's minute is short for a second device
_MAX_ANSWER_LENGTH = 20_000
_MAX_ID_BYTES = 1023  # WebAuthn's own limit, which the library does not check


class PasskeyRefused(Refusal):
    code = "IDENTITY_PASSKEY_REFUSED"
    status = 400
    message = N_("The passkey did not work. Try again")


class PasskeyUnknown(PasskeyRefused):
    message = N_("This passkey is no longer on any account. Sign in with a code")


def options_to_add(user: User, browser: str) -> str:
    return webauthn.options_to_json(
        webauthn.generate_registration_options(
            rp_id=str(relying_party()),
            timeout=_TO_ANSWER_MS,
            rp_name=gettext("Agent portal"),
            user_id=user.id.bytes,
            user_name=" ".join(filter(None, (user.name, mask_phone(user.phone_number)))),
            challenge=_new_challenge(f"add {user.id}", browser),
            authenticator_selection=AuthenticatorSelectionCriteria(
                resident_key=ResidentKeyRequirement.REQUIRED,
                user_verification=UserVerificationRequirement.REQUIRED,
            ),
            exclude_credentials=[
                PublicKeyCredentialDescriptor(key.credential_id) for key in passkeys_of(user.id)
            ],
        )
    )


def options_to_sign_in(browser: str) -> str:
    """A sign-in challenge. It names no passkey, so it tells nothing about any account."""
    return webauthn.options_to_json(
        webauthn.generate_authentication_options(
            rp_id=str(relying_party()),
            timeout=_TO_ANSWER_MS,
            challenge=_new_challenge("sign in", browser),
            user_verification=UserVerificationRequirement.REQUIRED,
        )
    )


def add_passkey(user_id: UUID, browser: str, answer: str, fields: object) -> Passkey:
    """Checks the browser's answer and stores the passkey. The caller requires a fresh proof."""
    name = NameRequest.read(fields).name
    lock_user(user_id)
    if len(passkeys_of(user_id)) >= MAX_PASSKEYS:
        too_many = gettext("You can have %(limit)d passkeys. Remove one first", limit=MAX_PASSKEYS)
        raise InvalidInput.at("name", too_many)
    with _any_fault_refuses():
        credential = parse_registration_credential_json(answer[:_MAX_ANSWER_LENGTH])
        challenge = parse_client_data_json(credential.response.client_data_json).challenge
        verified = webauthn.verify_registration_response(
            credential=credential, **_expected(challenge)
        )
    _use_up(challenge, f"add {user_id}", browser)
    is_taken = select(exists().where(Passkey.credential_id == verified.credential_id))
    if len(verified.credential_id) > _MAX_ID_BYTES or db.session.scalar(is_taken):
        raise PasskeyRefused
    passkey = Passkey(
        user_id=user_id,
        credential_id=verified.credential_id,
        public_key=verified.credential_public_key,
        sign_count=verified.sign_count,
        name=name,
        created_at=clock.now(),
    )
    db.session.add(passkey)
    db.session.flush()
    return passkey


def prove_passkey(browser: str, answer: str) -> Passkey:
    with _any_fault_refuses():
        credential = parse_authentication_credential_json(answer[:_MAX_ANSWER_LENGTH])
        challenge = parse_client_data_json(credential.response.client_data_json).challenge
    found = select(Passkey).where(Passkey.credential_id == credential.raw_id)
    if owner_id := db.session.scalar(found.with_only_columns(Passkey.user_id)):
        lock_user(owner_id)  # or its session could outlive a recovery that is under way
    if (passkey := db.session.scalar(found.with_for_update(key_share=True))) is None:
        raise PasskeyUnknown
    with _any_fault_refuses():
        verified = webauthn.verify_authentication_response(
            credential=credential,
            credential_public_key=passkey.public_key,
            credential_current_sign_count=passkey.sign_count,
            **_expected(challenge),
        )
    if credential.response.user_handle != passkey.user_id.bytes:
        raise PasskeyRefused
    _use_up(challenge, "sign in", browser)
    passkey.sign_count, passkey.last_used_at = verified.new_sign_count, clock.now()
    return passkey


def _expected(challenge: bytes) -> dict[str, Any]:
    """What an answer is verified against. `_use_up` then checks that the challenge is ours."""
    return {
        "expected_challenge": challenge,
        "expected_rp_id": str(relying_party()),
        "expected_origin": origin_of(current_settings().base_url),
        "require_user_verification": True,
    }


def _new_challenge(purpose: str, browser: str) -> bytes:
    """Makes a sealed challenge, so that showing the sign-in page stores nothing."""
    note = [secrets.token_hex(16), (clock.now() + CHALLENGE_LASTS).timestamp()]
    return seal(f"passkey: {purpose} in {browser}", json.dumps(note)).encode()


def _use_up(challenge: bytes, purpose: str, browser: str) -> None:
    note = unseal(f"passkey: {purpose} in {browser}", challenge.decode(errors="replace"))
    nonce, ends_at = json.loads(note) if note else ("", 0)
    if not clock.now().timestamp() < ends_at <= (clock.horizon() + CHALLENGE_LASTS).timestamp():
        raise PasskeyRefused
    uses = Counter(f"passkey challenge:{nonce}", [Limit(1, CHALLENGE_LASTS)])
    try:
        uses.check()
    except RateLimited:
        raise PasskeyRefused from None
    uses.hit()


@contextmanager
def _any_fault_refuses() -> Iterator[None]:
    """Turns any error into a refusal: the library lets its parsers' own errors through."""
    try:
        yield
    except Exception as error:
        raise PasskeyRefused from error
