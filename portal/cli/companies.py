"""The `company` and `role` commands."""

from uuid import UUID

import click

from portal.accounts.users import UserRequest
from portal.cli.operating import operator_transaction, print_json
from portal.companies.lifecycle import CompanyRequest, add_owner, create_company, set_company_status
from portal.companies.models import CompanyStatus, CompanyType, Permission
from portal.companies.queries import all_companies
from portal.companies.roles import RoleRequest, create_role_as_operator
from portal.workflows.roles import archive_role_as_operator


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
    with operator_transaction():
        founded = create_company(CompanyRequest.read(fields))
    print_json(companyId=founded.company.id, ownerUserId=founded.owner.id)


@company.command("add-owner")
@click.argument("company_id", metavar="ID", type=click.UUID)
@click.option("--phone", required=True, help="Its account is reused if there is one.")
@click.option("--name")
def company_add_owner(company_id: UUID, phone: str, name: str | None) -> None:
    """Make someone an owner, when the only one is gone or asks to be erased."""
    with operator_transaction():
        wanted = UserRequest.read({"phoneNumber": phone, "name": name})
        owner = add_owner(company_id, wanted.phone_number, wanted.name)
    print_json(ownerUserId=owner.id)


@company.command("list")
def company_list() -> None:
    """Print each company as a line of JSON."""
    with operator_transaction():
        for found in all_companies():
            print_json(companyId=found.id, name=found.name, type=found.type, status=found.status)


@company.command()
@click.argument("company_id", metavar="ID", type=click.UUID)
def suspend(company_id: UUID) -> None:
    """Stop a company from inviting, and its invitations from being accepted."""
    with operator_transaction():
        set_company_status(company_id, CompanyStatus.SUSPENDED)


@company.command()
@click.argument("company_id", metavar="ID", type=click.UUID)
def activate(company_id: UUID) -> None:
    """Lift a suspension."""
    with operator_transaction():
        set_company_status(company_id, CompanyStatus.ACTIVE)


@click.group()
def role() -> None:
    """Create and archive roles."""


@role.command("create")
@click.option("--name", required=True)
@click.option("--company", "company_id", metavar="ID", type=click.UUID)
@click.option("--platform", is_flag=True, help="A role that no company can assign.")
@click.option(
    "--permission", "permissions", multiple=True, type=click.Choice([p.value for p in Permission])
)
def role_create(
    name: str, company_id: UUID | None, platform: bool, permissions: tuple[str, ...]
) -> None:
    """Create a company's internal role, or a platform role."""
    if platform == (company_id is not None):
        raise click.UsageError("give either --company or --platform")
    with operator_transaction():
        wanted = RoleRequest.read({"name": name, "permissions": permissions})
        created = create_role_as_operator(company_id, wanted)
    print_json(roleId=created.id)


@role.command()
@click.argument("role_id", metavar="ID", type=click.UUID)
def archive(role_id: UUID) -> None:
    """End a role's assignments and revoke its waiting invitations."""
    with operator_transaction():
        archive_role_as_operator(role_id)
