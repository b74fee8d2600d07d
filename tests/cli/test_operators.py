import json

from tests.support.api import PLATFORM, ApiClient
from tests.support.installations import Installation

PHONE = "+79161230001"


def test_operators_their_keys_and_finding_a_person(world, agency, tmp_path):
    shared = world.settings.model_dump(include={"database_url", "secret_key", "base_url"})
    portal = Installation(tmp_path, **shared)

    def printed(*arguments):
        done = portal.run(*arguments)
        assert done.returncode == 0, done.stderr
        return [json.loads(line) for line in done.stdout.splitlines()]

    owner = agency.owner
    assert printed("operator", "add", "--phone", owner.phone) == [{"userId": str(owner.id)}]
    assert [line["phoneNumber"] for line in printed("operator", "list")] == [owner.phone]
    (found,) = printed("user", "find", owner.phone.replace("+7", "8 "))
    assert (found["userId"], found["name"]) == (str(owner.id), "Ольга Смирнова")
    assert [held["companyId"] for held in found["memberships"]] == [str(agency.id)]
    assert portal.run("user", "find", PHONE).stderr == "Error: User not found\n"

    (key,) = printed("operator", "key", "--name", "billing")
    assert ApiClient(world.app, key["apiKey"]).get(PLATFORM).status_code == 200
    assert printed("operator", "remove", "--phone", owner.phone) == []
    assert world.api(owner).get(PLATFORM).status_code == 403
    logged = world.rows("SELECT deed FROM identity.operator_log ORDER BY created_at")
    assert [deed for (deed,) in logged] == [
        "OperatorAdded",
        "PersonLookedUp",
        "PersonLookedUp",
        "KeyCreated",
        "OperatorRemoved",
    ]
