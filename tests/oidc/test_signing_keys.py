import io

import jwt
import pytest

from portal.app import create_app
from portal.core.db import backups
from portal.core.db.key_check import WrongSecretKey
from portal.core.db.session import db
from portal.oidc.signing_keys import rotate_key, signing_key
from tests.support.apps import ISSUER, stored
from tests.support.databases import scratch_database
from tests.support.installations import Installation, answer
from tests.support.races import at_once


def published(crm):
    return [key["kid"] for key in crm.http.get("/oauth/keys").json["keys"]]


def signer(tokens):
    return jwt.get_unverified_header(tokens["id_token"])["kid"]


@pytest.fixture
def portal(world, tmp_path):
    usual = {name: getattr(world.settings, name) for name in ("database_url", "secret_key")}
    return Installation(tmp_path, **usual).run


def test_discovery_names_the_portals_own_address_whatever_the_host(crm):
    found = crm.http.get("/.well-known/openid-configuration", headers={"Host": "example.org"}).json

    assert (found["issuer"], found["jwks_uri"]) == (ISSUER, f"{ISSUER}/oauth/keys")
    assert found["code_challenge_methods_supported"] == ["S256"]


def test_the_private_key_is_neither_published_nor_stored_in_the_clear(world, crm):
    (key,) = crm.http.get("/oauth/keys").json["keys"]

    assert key.keys() == {"kty", "kid", "use", "alg", "n", "e"}
    assert "PRIVATE KEY" not in str(stored(world, "signing_keys"))


def test_another_secret_key_neither_opens_nor_replaces_it(world, crm):
    (key_id,) = published(crm)
    world.configure(secret_key="another installation's key")

    with pytest.raises(WrongSecretKey), world.transaction():
        signing_key()

    assert [(key.id, key.retired_at) for key in stored(world, "signing_keys")] == [(key_id, None)]


def test_first_requests_at_once_make_one_key(world, crm):
    seen = at_once(*[lambda: published(crm)] * 3)

    assert seen == [[key.id for key in stored(world, "signing_keys")]] * 3
    assert len(seen[0]) == 1


def test_rotating_breaks_no_live_token_unless_the_key_has_leaked(crm, browser, portal, travel):
    old = crm.sign_in(browser)

    key_id = answer(portal("apps", "rotate-key"))["keyId"]
    assert published(crm) == [signer(old), key_id]
    assert crm.verified(old["id_token"])["sub"] == crm.userinfo(old).json["sub"]
    while_apps_fetch_it = crm.refresh(old).json
    assert signer(while_apps_fetch_it) == signer(old)

    travel(hours=2)
    later = crm.refresh(while_apps_fetch_it).json
    assert (signer(later), published(crm)) == (key_id, [key_id, signer(old)])

    key_id = answer(portal("apps", "rotate-key", "--leaked"))["keyId"]
    assert (signer(crm.refresh(later).json), published(crm)) == (key_id, [key_id])


def test_a_retired_key_goes_after_thirty_days(world, crm, travel):
    published(crm)
    with world.transaction():
        key_id = rotate_key().kid

    travel(days=30, hours=2, seconds=1)
    assert published(crm) == [key_id]
    world.work()
    assert [key.id for key in stored(world, "signing_keys")] == [key_id]


@pytest.mark.slow
def test_keys_and_sign_ins_survive_backup_and_restore(world, server_url, crm, browser):
    tokens, file = crm.sign_in(browser), io.BytesIO()
    with world.app.app_context():
        backups.write_backup(file, None)

    with scratch_database(server_url) as url:
        restored = create_app(world.settings.model_copy(update={"database_url": url}))
        with restored.app_context():
            backups.restore_backup(file)
        crm.http = restored.test_client()

        assert published(crm) == [signer(tokens)]
        assert crm.verified(crm.refresh(tokens).json["id_token"])["name"] == "Анна Иванова"
        with restored.app_context():
            db.engine.dispose()
