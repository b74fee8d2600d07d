"""The `user` and `token` commands."""

from uuid import UUID

import click

from portal.accounts.operator_log import OperatorAction, log_action
from portal.accounts.operators import SHELL
from portal.accounts.tokens import issue_token
from portal.accounts.users import (
    PhoneRequest,
    UserNotFound,
    UserRequest,
    create_user,
    get_live_user,
)
from portal.cli.context import operator_transaction, print_json
from portal.companies.locks import get_company
from portal.console import people

_OUT_OF_REACH = [
    "records already in Kafka, and whatever webhooks and the feed have delivered",
    "backups, and PostgreSQL's own files until it reuses the space",
    "the SMS provider's records",
    "lists that managers have exported",
    "a name typed into other text, such as the name of a company, a role, a key or a file",
]
_reason = click.option("--reason", help="For the operators' log.")


@click.group()
def user() -> None:
    """Create accounts and help people back into them."""


@user.command()
@click.option("--phone", required=True)
@click.option("--name")
def create(phone: str, name: str | None) -> None:
    """Create an Investor."""
    with operator_transaction(create=True):
        created = create_user(UserRequest.read({"phoneNumber": phone, "name": name}))
        log_action(SHELL, OperatorAction.USER_CREATED, user_id=created.id)
    print_json(userId=created.id)


@user.command()
@click.argument("phone")
def find(phone: str) -> None:
    """Print the account that has this phone, and its memberships."""
    with operator_transaction():
        person = people.look_up(SHELL, {"phoneNumber": phone})
    if person.user is None:
        raise click.ClickException(UserNotFound.message)
    memberships = [
        {
            "companyId": held.company.id,
            "name": held.company.name,
            "roleIds": [r.id for r in held.kept.roles],
        }
        for held in person.companies
    ]
    print_json(userId=person.user.id, name=person.user.name, memberships=memberships)


@user.command()
@click.argument("user_id", metavar="ID", type=click.UUID)
@click.argument("phone")
@click.option(
    "--end-integrations/--keep-integrations",
    default=True,
    show_default=True,
    help="End its API keys, its webhooks and its invitations to manage.",
)
@_reason
def set_phone(user_id: UUID, phone: str, end_integrations: bool, reason: str | None) -> None:
    """Move an account to another phone, and end what a thief could still use."""
    with operator_transaction():
        fields = {"phoneNumber": phone, "endIntegrations": end_integrations, "reason": reason}
        recovered = people.move_account(SHELL, user_id, fields)
    if recovered.api_keys or recovered.webhooks or recovered.invitations:
        print_json(**recovered.as_json())


@user.command()
@click.argument("keep_id", metavar="KEEP_ID", type=click.UUID)
@click.argument("drop_id", metavar="DROP_ID", type=click.UUID)
@_reason
def merge(keep_id: UUID, drop_id: UUID, reason: str | None) -> None:
    """Join two accounts of one person. The first keeps its id and its phone. For good."""
    with operator_transaction():
        people.merge(SHELL, keep_id, drop_id, {"reason": reason})
    print_json(userId=keep_id)


@user.command()
@click.argument("user_id", metavar="ID", type=click.UUID)
@_reason
def sign_in_link(user_id: UUID, reason: str | None) -> None:
    """Make a link that signs in once, within 15 minutes: the way in when SMS is down."""
    with operator_transaction():
        url = people.issue_link(SHELL, user_id, {"reason": reason})
    print_json(url=url)


@user.command()
@click.argument("phone")
@_reason
def erase(phone: str, reason: str | None) -> None:
    """End a person's memberships and invitations, and erase their phone and name. For good."""
    with operator_transaction():
        number = PhoneRequest.read({"phoneNumber": phone}).phone_number
        erased = people.erase(SHELL, number, {"reason": reason})
    print_json(**erased.as_json(), outOfReach=_OUT_OF_REACH)


@click.command()
@click.option("--user", "user_id", metavar="ID", type=click.UUID, required=True)
@click.option("--company", "company_id", metavar="ID", type=click.UUID)
def token(user_id: UUID, company_id: UUID | None) -> None:
    """Issue a one-hour API token."""
    with operator_transaction():
        if company_id:
            get_company(company_id)
        access_token = issue_token(get_live_user(user_id), company_id)
        log_action(SHELL, OperatorAction.TOKEN_ISSUED, company_id=company_id, user_id=user_id)
    print_json(accessToken=access_token)
