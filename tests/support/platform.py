"""A platform that syncs its records, and the lines of its dump."""

import json
from uuid import uuid4

from portal.console.operators import create_operator_key
from tests.support.api import ApiClient
from tests.support.system_roles import AGENT_ROLE_ID


class Platform(ApiClient):
    def __init__(self, world):
        with world.transaction():
            key = create_operator_key({"name": f"Platform {uuid4()}"}, may_sync=True)
        super().__init__(world.app, key)
        self.world = world

    def put(self, path, **fields):
        return self.call("PUT", f"/platform/{path}", json.loads(json.dumps(fields, default=str)))

    def user(self, **fields):
        """Makes one, and gives its id."""
        return self._make("users", {"phoneNumber": self.world.phone(), **fields})

    def company(self, owner_id=None, **fields):
        return self._make(
            "companies", {"name": "Дом", "ownerUserId": owner_id or self.user(), **fields}
        )

    def role(self, company_id, *permissions, name="Наставник"):
        return self._make(
            "roles", {"name": name, "permissions": permissions, "companyId": company_id}
        )

    def member(self, company_id, user_id, *role_ids, **fields):
        return self.put(f"companies/{company_id}/members/{user_id}", roleIds=role_ids, **fields)

    def members(self, company_id):
        items = self.get(f"/platform/companies/{company_id}/members", limit=200).json["items"]
        return {member["userId"]: member for member in items}

    def feed(self, *types):
        items = []
        while page := self.get(
            "/platform/events", after=items[-1]["position"] if items else 0, types=list(types)
        ).json["items"]:
            items += page
        return items

    def _make(self, kind, fields):
        made = self.put(f"{kind}/{(id_ := new_id())}", **fields)
        assert made.status_code == 201, made.json
        return id_


def new_id():
    return str(uuid4())


def user_line(phone, **fields):
    return {"kind": "user", "id": new_id(), "phoneNumber": phone, **fields}


def company_line(owner=None, **fields):
    named = {"ownerUserId": owner["id"]} if owner else {}
    return {"kind": "company", "id": new_id(), "name": "Дом у реки", **named, **fields}


def role_line(company, name="Наставник", permissions=()):
    return {
        "kind": "role",
        "id": new_id(),
        "companyId": company["id"],
        "name": name,
        "permissions": list(permissions),
    }


def member_line(company, user, *role_ids, **fields):
    ids = {"companyId": company["id"], "userId": user["id"]}
    return {
        "kind": "member",
        **ids,
        "roleIds": [str(id_) for id_ in role_ids or [AGENT_ROLE_ID]],
        **fields,
    }


def write_dump(path, lines):
    with path.open("w", encoding="utf-8") as file:
        for line in lines:
            print(
                line if isinstance(line, str) else json.dumps(line, ensure_ascii=False), file=file
            )
    return path
