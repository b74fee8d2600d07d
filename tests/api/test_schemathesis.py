import os
import subprocess
import sys
from datetime import timedelta

from flask import request, request_finished

from portal.console.operators import create_operator_key
from portal.core import clock
from tests.support.api import COMPANY, api_routes
from tests.support.inbound_hooks import InboundHook
from tests.support.integrations import app_of, company_key, webhook
from tests.support.live import live_server
from tests.support.offices import ask_to_join, join_link, office
from tests.support.paperwork import join, publish, receipts_of
from tests.support.staff import staff_record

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
    asking = world.company()
    join(world, asking, owner, publish(world.owner_api(asking)))
    (receipt,) = receipts_of(world.owner_api(asking), owner)
    real_ids = {
        **{
            operation: {
                "documentId": publish(world.owner_api(agency), required=False)["documentId"]
            }
            for operation in ("paperworkPublishVersion", "paperworkRetire")
        },
        "paperworkMembersReceipts": {"userId": owner.id},
        "paperworkWithdraw": {"receiptId": receipt["receiptId"]},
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
        "webhooksDelete": {"webhookId": webhook(world, agency, "https://crm.example.com").id},
        "inboundHooksDelete": {"inboundHookId": InboundHook(world, agency).id},
        "teamReadMember": {"userId": owner.id},
        "teamChangeMember": {"userId": owner.id},
        "teamSetRoles": {"userId": world.member(agency).id},
        "teamRemoveMember": {"userId": world.member(agency).id},
        "teamUpdateRole": {"roleId": world.role(agency, name="Стажёр")},
        "teamPauseMember": {"userId": world.member(agency).id},
        "teamResumeMember": {"userId": world.member(agency).id},
        "teamReportLostPhone": {"userId": world.member(agency).id},
        "staffRemoveRecord": {"recordId": staff_record(world, agency)},
        "staffConfirm": {"recordId": staff_record(world, world.company(), owner.phone)},
        "staffDecline": {"recordId": staff_record(world, world.company(), owner.phone)},
        "teamDeleteRole": {"roleId": world.role(agency, name="Партнёр")},
    }
    token = world.token(owner, agency)

    succeeded = fuzz(world, tmp_path, token, real_ids, "--exclude-tag=sync")

    # It got past the guards, except where it would have to write a list of phones or have
    # entered a code.
    guarded = {route.endpoint for route in api_routes(world.app) if not route.is_open}
    assert guarded - sync_routes(world) - succeeded <= {
        "api.invitations.preview",
        "api.me.release_phone",
    }


def test_the_same_with_a_sync_key(world, agency, tmp_path):
    with world.transaction():
        key = create_operator_key({"name": "Платформа"}, may_sync=True)
    real_ids = {
        "syncReadUser": {"userId": agency.owner.id},
        "syncEraseUser": {"userId": world.member(agency).id},
        "syncPutCompany": {"companyId": world.company().id},
        "syncPutMember": {"companyId": agency.id, "userId": world.user().id},
        "syncRemoveMember": {"companyId": agency.id, "userId": world.member(agency).id},
        "syncListMembers": {"companyId": agency.id},
    }

    assert sync_routes(world) - fuzz(world, tmp_path, key, real_ids, "--include-tag=sync") == set()


def sync_routes(world):
    return {endpoint for endpoint in world.app.view_functions if endpoint.startswith("api.sync.")}


def fuzz(world, folder, credential, real_ids, which):
    """Runs Schemathesis, which must find nothing. Gives the endpoints that ever succeeded."""
    (folder / "schemathesis.toml").write_text(
        "".join(
            f'[[operations]]\ninclude-operation-id = "{operation}"\n'
            + "".join(f'parameters.{name} = "{id_}"\n' for name, id_ in ids.items())
            for operation, ids in real_ids.items()
        )
    )

    succeeded = set()

    def note(_, response):
        if response.status_code < 300:
            succeeded.add(request.endpoint)

    with live_server(world.app) as url, request_finished.connected_to(note, world.app):
        command = [sys.executable, "-m", "schemathesis.cli", "run", f"{url}/api/v1/openapi.json"]
        command += ["--header", f"Authorization: Bearer {credential}", which]
        command += ["--checks", ",".join(CHECKS), "--phases", "examples,coverage,fuzzing"]
        command += ["--seed", "1", "--max-examples", "20", "--generation-database", "none"]
        env = os.environ | {"no_proxy": "127.0.0.1"}
        result = subprocess.run(
            command, cwd=folder, env=env, capture_output=True, text=True, timeout=600
        )

    assert result.returncode == 0, result.stdout + result.stderr
    return succeeded
