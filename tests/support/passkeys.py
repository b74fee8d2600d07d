"""A passkey in software, for answers that no real authenticator would give."""

import hashlib
import json
import secrets

from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256
from webauthn.helpers import base64url_to_bytes, bytes_to_base64url, encode_cbor

from portal.accounts.passkeys import Passkey
from portal.core import clock
from portal.core.db.session import db

ORIGIN = "http://localhost"  # the test client's
ADD, USE = "Добавить ключ входа", "Войти с ключом входа"

_PRESENT, _VERIFIED, _WITH_A_KEY = 0x01, 0x04, 0x40


class Authenticator:
    """Its counter stays 0, as a synced passkey's does, unless a test moves it."""

    def __init__(self, *, id_bytes=16):
        self.id = secrets.token_bytes(id_bytes)
        self.key = ec.generate_private_key(ec.SECP256R1())
        self.origin, self.verifies, self.count, self.user_handle = ORIGIN, True, 0, None

    def create(self, page):
        options, point = _options(page), self.key.public_key().public_numbers()
        self.user_handle = base64url_to_bytes(options["user"]["id"])
        key = encode_cbor({1: 2, 3: -7, -1: 1, -2: point.x.to_bytes(32), -3: point.y.to_bytes(32)})
        data = self._data(_WITH_A_KEY) + bytes(16) + len(self.id).to_bytes(2) + self.id + key
        return self._answer(
            clientDataJSON=self._client_data("create", options),
            attestationObject=encode_cbor({"fmt": "none", "attStmt": {}, "authData": data}),
        )

    def get(self, page):
        client, data = self._client_data("get", _options(page)), self._data()
        return self._answer(
            clientDataJSON=client,
            authenticatorData=data,
            signature=self.key.sign(data + hashlib.sha256(client).digest(), ec.ECDSA(SHA256())),
            userHandle=self.user_handle,
        )

    def add_in(self, browser):
        page = browser.get("/account/passkeys/new")
        return page.submit(ADD, name="Телефон", credential=self.create(page))

    def use_on(self, page):
        return page.submit(USE, credential=self.get(page))

    def _data(self, flags=0):
        flags |= _PRESENT | (_VERIFIED if self.verifies else 0)
        return hashlib.sha256(b"localhost").digest() + bytes([flags]) + self.count.to_bytes(4)

    def _client_data(self, action, options):
        said = {"type": f"webauthn.{action}", "challenge": options["challenge"]}
        return json.dumps(said | {"origin": self.origin}).encode()

    def _answer(self, **parts):
        name, response = bytes_to_base64url(self.id), {}
        for part, value in parts.items():
            response[part] = bytes_to_base64url(value)
        return json.dumps({"id": name, "rawId": name, "type": "public-key", "response": response})


def _options(page):
    return json.loads(page.html.select_one("[data-passkey]")["data-passkey"])


def stored_passkey(world, person, name="Телефон"):
    """The id of one that nobody can sign in with."""
    passkey = Passkey(
        user_id=person.id,
        credential_id=secrets.token_bytes(16),
        public_key=b"",
        sign_count=0,
        name=name,
        created_at=clock.now(),
    )
    with world.transaction():
        db.session.add(passkey)
    return passkey.id
