"""The `company` and `role` commands."""

from uuid import UUID

import click

from portal.accounts.operator_log import OperatorAction, log_action
from portal.accounts.operators import SHELL
from portal.cli.context import operator_transaction, print_json
from portal.companies.models import CompanyStatus, CompanyType, Permission
from portal.companies.queries import all_companies
from portal.companies.roles.definitions import RoleRequest, create_role_as_operator, get_role
from portal.console import companies
from portal.console.people import Justified
from portal.team.roles import archive_role_as_operator


@click.group()
def company() -> None:
    """Create, list, suspend and activate companies."""


@company.command("create")
@click.option("--name", required=True)
@click.option("--owner-phone", required=True, help="Its account is reused if there is one.")
@click.option("--owner-name")
@click.option(
    "--type", "type_", type=click.Choice([t.value for t in CompanyType], case_sensitive=False)
)
def company_create(name: str, owner_phone: str, owner_name: str | None, type_: str | None) -> None:
    """Create a company with its first owner. The default type is Agency."""
    fields = {"name": name, "ownerPhone": owner_phone, "ownerName": owner_name, "type": type_}
    with operator_transaction(create=True):
        created = companies.create_company(SHELL, fields)
    print_json(**created.as_json())


@company.command("add-owner")
@click.argument("company_id", metavar="ID", type=click.UUID)
@click.option("--phone", required=True, help="Its account is reused if there is one.")
@click.option("--name")
def company_add_owner(company_id: UUID, phone: str, name: str | None) -> None:
    """Make someone an owner, when the only one is gone or asks to be erased."""
    with operator_transaction():
        owner = companies.add_owner(SHELL, company_id, {"phoneNumber": phone, "name": name})
    print_json(ownerUserId=owner.id)


@company.command("list")
def company_list() -> None:
    """Print each company as a line of JSON."""
    with operator_transaction():
        for found in all_companies():
            print_json(companyId=found.id, name=found.name, type=found.type, status=found.status)


@company.command()
@click.argument("company_id", metavar="ID", type=click.UUID)
@click.option("--reason", help="Its managers see it.")
def suspend(company_id: UUID, reason: str | None) -> None:
    """Stop a company from inviting, and its invitations from being accepted."""
    with operator_transaction():
        why = Justified.read({"reason": reason}).reason
        companies.set_status(SHELL, company_id, CompanyStatus.SUSPENDED, why)


@company.command()
@click.argument("company_id", metavar="ID", type=click.UUID)
def activate(company_id: UUID) -> None:
    """Lift a suspension."""
    with operator_transaction():
        companies.set_status(SHELL, company_id, CompanyStatus.ACTIVE, None)


@click.group()
def role() -> None:
    """Create and archive roles."""


@role.command("create")
@click.option("--name", required=True)
@click.option("--company", "company_id", metavar="ID", type=click.UUID)
@click.option("--platform", is_flag=True, help="A role that no company can assign.")
@click.option(
    "--permission", "permissions", multiple=True, help=f"{', '.join(Permission)}, or one's own."
)
def role_create(
    name: str, company_id: UUID | None, platform: bool, permissions: tuple[str, ...]
) -> None:
    """Create a company's internal role, or a platform role."""
    if platform == (company_id is not None):
        raise click.UsageError("give either --company or --platform")
    with operator_transaction(create=platform):
        wanted = RoleRequest.read({"name": name, "permissions": permissions})
        created = create_role_as_operator(company_id, wanted)
        log_action(SHELL, OperatorAction.ROLE_CREATED, company_id=company_id, detail=created.name)
    print_json(roleId=created.id)


@role.command()
@click.argument("role_id", metavar="ID", type=click.UUID)
def archive(role_id: UUID) -> None:
    """End a role's assignments and revoke its waiting invitations."""
    with operator_transaction():
        found = get_role(role_id)
        archive_role_as_operator(role_id)
        log_action(
            SHELL, OperatorAction.ROLE_ARCHIVED, company_id=found.company_id, detail=found.name
        )
