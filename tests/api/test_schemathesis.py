import os
import subprocess
import sys
from datetime import timedelta

from flask import request, request_finished

from portal.core import clock
from tests.support.api import COMPANY, api_routes
from tests.support.integrations import app_of, company_key
from tests.support.live import live_server
from tests.support.offices import ask_to_join, join_link, office

# Not the checks that the schema alone decides what is accepted: it cannot say "a mobile number".
CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
]


def test_generated_requests_get_no_500_and_no_answer_outside_the_schema(world, agency, tmp_path):
    owner, other = agency.owner, world.company()
    world.member(other, person=owner)
    world.operator(owner.phone)
    inviting = [world.invite(world.company(), owner.phone) for _ in range(2)]
    with clock.set_back(timedelta(hours=1)):
        due_again = world.invite(agency)
        world.work()
    link = join_link(world, agency)
    for name in ("Анна", "Борис"):
        ask_to_join(world, link, name)
    asked = world.owner_api(agency).get(f"{COMPANY}/join-requests").json["items"]
    real_ids = {
        "officesRename": {"officeId": office(world, agency, "Север")},
        "officesArchive": {"officeId": office(world, agency, "Юг")},
        "joiningDeleteLink": {"joinLinkId": link["joinLinkId"]},
        "joiningApprove": {"joinRequestId": asked[0]["joinRequestId"]},
        "joiningReject": {"joinRequestId": asked[1]["joinRequestId"]},
        "invitationsRead": {"invitationId": world.invite(agency)},
        "invitationsRevoke": {"invitationId": world.invite(agency)},
        "invitationsResend": {"invitationId": due_again},
        "meAccept": {"invitationId": inviting[0]},
        "meDecline": {"invitationId": inviting[1]},
        "meLeave": {"companyId": other.id},
        "platformRead": {"companyId": other.id},
        "platformChange": {"companyId": world.company().id},
        "integrationsRevokeKey": {"apiKeyId": company_key(world, agency).key.id},
        "integrationsDeleteApp": {"clientId": app_of(world, agency)},
        "teamReadMember": {"userId": owner.id},
        "teamChangeMember": {"userId": owner.id},
        "teamSetRoles": {"userId": world.member(agency).id},
        "teamRemoveMember": {"userId": world.member(agency).id},
        "teamUpdateRole": {"roleId": world.role(agency, name="Стажёр")},
        "teamDeleteRole": {"roleId": world.role(agency, name="Партнёр")},
    }
    (tmp_path / "schemathesis.toml").write_text(
        "".join(
            f'[[operations]]\ninclude-operation-id = "{operation}"\nparameters.{name} = "{id_}"\n'
            for operation, ids in real_ids.items()
            for name, id_ in ids.items()
        )
    )

    succeeded = set()

    def note(_, response):
        if response.status_code < 300:
            succeeded.add(request.endpoint)

    with live_server(world.app) as url, request_finished.connected_to(note, world.app):
        command = [sys.executable, "-m", "schemathesis.cli", "run", f"{url}/api/v1/openapi.json"]
        command += ["--header", f"Authorization: Bearer {world.token(owner, agency)}"]
        command += ["--checks", ",".join(CHECKS), "--phases", "examples,coverage,fuzzing"]
        command += ["--seed", "1", "--max-examples", "20", "--generation-database", "none"]
        env = os.environ | {"no_proxy": "127.0.0.1"}
        result = subprocess.run(
            command, cwd=tmp_path, env=env, capture_output=True, text=True, timeout=600
        )

    assert result.returncode == 0, result.stdout + result.stderr
    # It got past the guards, except where it would have to write a list of phones.
    guarded = {route.endpoint for route in api_routes(world.app) if not route.is_open}
    assert guarded - succeeded <= {"api.invitations.preview"}
