import hmac
import json
import time
from uuid import uuid4

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from jwt.utils import base64url_encode

from portal.accounts import outside_tokens
from portal.accounts.sessions import change_phone, sign_out_everywhere
from portal.backups.restoring import end_every_sign_in
from tests.support.api import INVITATIONS, ApiClient, problem
from tests.support.fake_provider import Raw, Reply, fake_provider
from tests.support.logs import captured_logs
from tests.support.platform import Platform
from tests.support.platform_provider import verified
from tests.support.races import at_once
from tests.support.round_trips import round_trips

UNAUTHORIZED, UNAVAILABLE = (401, "UNAUTHORIZED"), (503, "SERVICE_UNAVAILABLE")
ISSUER, AUDIENCE = "https://id.example.test", "agent-portal"

RSA, NEXT_RSA = (rsa.generate_private_key(65537, 2048) for _ in range(2))
EC, ED = ec.generate_private_key(ec.SECP256R1()), ed25519.Ed25519PrivateKey.generate()


def jwk(key, algorithm="RS256", /, **members):
    return jwt.get_algorithm_by_name(algorithm).to_jwk(key.public_key(), as_dict=True) | members


class Issuer:
    def __init__(self, server, agency):
        self.server = server
        self._usual = {"iss": ISSUER, "aud": AUDIENCE, "exp": int(time.time()) + 3600}
        self._usual |= {"sub": str(agency.owner.id), "tenant_id": str(agency.id)}
        self.publish(jwk(RSA, kid="1"))

    def publish(self, *keys):
        self.server.always({"keys": keys})

    def claims(self, **changes):
        return {k: v for k, v in (self._usual | changes).items() if v is not None}

    def token(self, key=RSA, algorithm="RS256", kid="1", **changes):
        payload = json.dumps(self.claims(**changes)).encode()
        return jwt.api_jws.encode(payload, key, algorithm, {"kid": kid} if kid else {})


@pytest.fixture
def issuer(world, agency, monkeypatch):
    monkeypatch.setattr(outside_tokens, "_BETWEEN_FETCHES_SECONDS", 0)
    monkeypatch.setattr(outside_tokens, "_FETCH_TIMEOUT_SECONDS", 60)
    with fake_provider() as server:
        url = f"{server.url}/{uuid4()}"  # keys are kept by address, and a port may come again
        world.configure(jwks_url=url, jwt_issuer=ISSUER, jwt_audience=AUDIENCE)
        yield Issuer(server, agency)


@pytest.fixture
def answer_to(world):
    def answer(token):
        response = ApiClient(world.app, token).get(INVITATIONS)
        return 200 if response.status_code == 200 else problem(response)

    return answer


def test_the_issuers_token_acts_as_its_subject_beside_the_portals_own(world, agency, issuer):
    response = ApiClient(world.app, issuer.token()).invite(world.phone())

    assert world.invitation(response.json["invitationId"]).invited_by_user_id == agency.owner.id
    assert world.owner_api(agency).get(INVITATIONS).status_code == 200


def test_rsa_elliptic_and_edwards_keys_work_and_are_fetched_once(issuer, answer_to):
    issuer.publish(jwk(RSA, kid="1"), jwk(EC, "ES256", kid="2"), jwk(ED, "EdDSA", kid="3"))
    tokens = [
        issuer.token(aud=["another", AUDIENCE]),
        issuer.token(RSA, "PS384"),
        issuer.token(EC, "ES256", "2"),
        issuer.token(ED, "EdDSA", "3"),
    ]

    assert [answer_to(token) for token in tokens] == [200] * 4
    assert len(issuer.server.requests) == 1


def test_a_token_with_a_wrong_or_missing_claim_is_refused(world, issuer):
    faults = {
        "exp": [None, time.time() - 60, "soon", [], float("inf")],
        "nbf": [time.time() + 3600],
        "iss": [None, "https://id.example", "agent-portal", [ISSUER]],
        "aud": [None, "another", [], 7],
        "sub": [None, "olga", str(uuid4()), 7],
        "tenant_id": ["acme", 7, {}],
    }
    with world.unchanged():
        for claim, values in faults.items():
            for value in values:
                api = ApiClient(world.app, issuer.token(**{claim: value}))
                assert problem(api.invite(world.phone())) == UNAUTHORIZED, (claim, value)


def test_a_token_for_the_wrong_company_or_none_is_forbidden(world, issuer, answer_to):
    for company_id in (str(world.company().id), str(uuid4()), None):
        assert answer_to(issuer.token(tenant_id=company_id)) == (403, "FORBIDDEN")


def test_a_token_that_the_issuer_did_not_sign_is_refused(issuer, answer_to):
    signed_part = issuer.token().rpartition(".")[0]
    tokens = [
        issuer.token(None, "none"),
        f"{signed_part}.",
        issuer.token(NEXT_RSA),
        issuer.token(EC, "ES256"),
        issuer.token(NEXT_RSA, kid="unknown"),
    ]
    assert [answer_to(token) for token in tokens] == [UNAUTHORIZED] * len(tokens)


def test_nothing_that_the_issuer_publishes_serves_as_an_hmac_key(issuer, answer_to):
    pem = RSA.public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)
    issuer.publish(
        jwk(RSA, kid="1"), {"kty": "oct", "kid": "2", "k": base64url_encode(pem).decode()}
    )

    for kid in "12":
        for algorithm in ("HS256", "RS256"):
            parts = ({"alg": algorithm, "kid": kid}, issuer.claims(epoch=0))
            signed = b".".join(base64url_encode(json.dumps(part).encode()) for part in parts)
            token = signed + b"." + base64url_encode(hmac.digest(pem, signed, "sha256"))
            assert answer_to(token.decode()) == UNAUTHORIZED


def test_a_key_is_used_only_as_the_issuer_says(issuer, answer_to):
    issuer.publish(jwk(RSA, kid="1", alg="RS256"))
    assert answer_to(issuer.token()) == 200
    assert answer_to(issuer.token(RSA, "PS256")) == UNAUTHORIZED


def test_a_token_may_name_no_key_while_there_is_one_for_signing(issuer, answer_to):
    issuer.publish(jwk(RSA), jwk(NEXT_RSA, use="enc"))
    assert answer_to(issuer.token(kid=None)) == 200
    assert answer_to(issuer.token(NEXT_RSA, kid=None)) == UNAUTHORIZED


@pytest.mark.parametrize(
    "header", ['{"alg": []}', '{"alg": "RS256", "kid": 7}', "[]", "[" * 5000, '"\\ud800"']
)
def test_a_malformed_header_is_refused(issuer, answer_to, header):
    token = f"{base64url_encode(header.encode()).decode()}.{issuer.token().partition('.')[2]}"
    assert answer_to(token) == UNAUTHORIZED


def test_without_the_settings_no_outside_token_is_taken(world, issuer, answer_to):
    world.configure(jwks_url="")
    assert (answer_to(issuer.token()), issuer.server.requests) == (UNAUTHORIZED, [])


def test_a_rotation_is_followed(issuer, answer_to):
    old, new = issuer.token(), issuer.token(NEXT_RSA, kid="2")
    assert answer_to(old) == 200

    issuer.publish(jwk(NEXT_RSA, kid="2"))

    assert (answer_to(new), answer_to(old)) == (200, UNAUTHORIZED)


def test_a_withdrawn_key_stops_working_once_the_copy_is_old(issuer, answer_to, monkeypatch):
    monkeypatch.setattr(outside_tokens, "_KEYS_KEPT_SECONDS", 1e-9)
    assert answer_to(issuer.token()) == 200

    issuer.publish(jwk(NEXT_RSA, kid="2"))

    assert answer_to(issuer.token()) == UNAUTHORIZED


@pytest.mark.parametrize("reply", [{"keys": [jwk(RSA, kid="1")]}, Reply(status=500)])
def test_made_up_key_ids_do_not_flood_the_issuer(issuer, answer_to, monkeypatch, reply):
    monkeypatch.setattr(outside_tokens, "_BETWEEN_FETCHES_SECONDS", 3600)
    issuer.server.always(reply)

    assert 200 not in [answer_to(issuer.token(kid=kid)) for kid in "abcde"]
    assert len(issuer.server.requests) == 1


@pytest.mark.parametrize(
    "reply", [Reply(status=500), Raw(), "<html>", [], {"keys": []}, {"keys": [7]}], ids=repr
)
def test_while_the_issuer_is_down_its_tokens_are_told_to_retry(
    world, agency, issuer, answer_to, reply
):
    issuer.server.reply(reply)

    assert answer_to(issuer.token()) == UNAVAILABLE
    assert answer_to(world.token(agency.owner, agency)) == 200
    assert answer_to(issuer.token()) == 200


def test_known_keys_go_on_working_when_the_issuer_goes_down(issuer, answer_to):
    assert answer_to(issuer.token()) == 200
    issuer.server.always(Reply(status=500))

    assert answer_to(issuer.token(NEXT_RSA, kid="2")) == UNAVAILABLE
    assert answer_to(issuer.token()) == 200


def reason_for(world, token):
    """Why it is refused, which the header and the log must agree on. None if it is taken."""
    with captured_logs() as log:
        response = ApiClient(world.app, token).get("/me")
    if response.status_code == 200:
        return None
    assert problem(response) == UNAUTHORIZED
    assert response.www_authenticate["error"] == "invalid_token"
    reason = response.www_authenticate["error_description"].partition(":")[0]
    assert f'"reason": "{reason}"' in log.getvalue()
    assert token not in log.getvalue()
    assert "+7" not in log.getvalue()
    return reason


def test_a_refused_token_says_why(world, agency, issuer):
    erased, platform = world.user(), Platform(world)
    platform.call("DELETE", f"/platform/users/{erased.id}")
    tokens = {
        "expired": issuer.token(exp=time.time() - 60),
        "not_yet_valid": issuer.token(iat=time.time() + 3600),
        "wrong_audience": issuer.token(aud="another"),
        "wrong_issuer": issuer.token(iss="another"),
        "unknown_key": issuer.token(kid="2"),
        "wrong_algorithm": issuer.token("a shared secret of thirty-two bytes", "HS256"),
        "bad_signature": issuer.token(NEXT_RSA),
        "missing_claim": issuer.token(exp=None),
        "malformed": issuer.token(exp="soon"),
        "bad_subject": issuer.token(sub="olga"),
        "bad_tenant": issuer.token(sub=str(uuid4()), tenant_id="acme", **verified(world.phone())),
        "unknown_user": issuer.token(sub=str(uuid4()), phone_number=world.phone()),
        "phone_taken": issuer.token(sub=str(uuid4()), **verified(agency.owner.phone)),
        "erased_user": issuer.token(sub=str(erased.id), iat=time.time(), **verified(erased.phone)),
    }
    with world.unchanged():
        assert [reason_for(world, token) for token in tokens.values()] == list(tokens)


def test_an_unknown_sub_with_a_verified_phone_becomes_one_account(world, issuer):
    sub, phone = str(uuid4()), world.phone()
    token = issuer.token(sub=sub, name="Анна", **verified(phone))

    answers = at_once(*[lambda: ApiClient(world.app, token).get("/me").json] * 3)

    assert {(me["userId"], me["phoneNumber"], me["name"]) for me in answers} == {
        (sub, phone, "Анна")
    }
    assert [event.type for event in world.events(sub)] == ["pin.identity.user-changed.v1"]


def test_a_token_never_changes_a_phone(world, agency, issuer):
    me = ApiClient(world.app, issuer.token(**verified(world.phone()))).get("/me")
    assert me.json["phoneNumber"] == agency.owner.phone


@pytest.mark.parametrize("ending", ["phone", "everywhere", "restore"])
def test_a_sign_out_ends_earlier_tokens_and_those_of_unknown_age(world, agency, issuer, ending):
    earlier, undated = issuer.token(iat=int(time.time())), issuer.token()
    assert reason_for(world, earlier) is reason_for(world, undated) is None

    with world.transaction():
        {
            "phone": lambda: change_phone(agency.owner.id, world.phone()),
            "everywhere": lambda: sign_out_everywhere(agency.owner.id),
            "restore": end_every_sign_in,
        }[ending]()

    tokens = (earlier, undated, issuer.token(iat=time.time()))
    assert [reason_for(world, token) for token in tokens] == ["signed_out", "no_issue_time", None]


def test_it_costs_no_more_round_trips_than_the_portals_own(world, agency, issuer):
    def cost(api):
        api.invite(world.phone())
        with round_trips() as trips:
            assert api.invite(world.phone()).status_code == 201
        return len(trips)

    assert cost(ApiClient(world.app, issuer.token())) <= cost(world.owner_api(agency))
