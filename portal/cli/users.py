"""The `user` and `token` commands."""

from uuid import UUID

import click

from portal.accounts.sign_in_links import issue_sign_in_link
from portal.accounts.tokens import issue_token
from portal.accounts.users import PhoneRequest, UserRequest, create_user, get_user
from portal.cli.operating import operator_transaction, print_json
from portal.companies.access import get_company
from portal.workflows.erasure import erase_person
from portal.workflows.recovery import recover_account

_OUT_OF_REACH = [
    "records already in Kafka, and whatever webhooks and the feed have delivered",
    "backups, and PostgreSQL's own files until it reuses the space",
    "the SMS provider's records, or sms.jsonl with the file provider",
    "lists that managers have exported",
    "a name typed into other text, such as the name of a company, a role, a key or a file",
]


@click.group()
def user() -> None:
    """Create accounts and help people back into them."""


@user.command()
@click.option("--phone", required=True)
@click.option("--name")
def create(phone: str, name: str | None) -> None:
    """Create an Investor."""
    with operator_transaction():
        created = create_user(UserRequest.read({"phoneNumber": phone, "name": name}))
    print_json(userId=created.id)


@user.command()
@click.argument("user_id", metavar="ID", type=click.UUID)
@click.argument("phone")
@click.option(
    "--end-integrations", is_flag=True, help="Also revoke its API keys and stop its webhooks."
)
def set_phone(user_id: UUID, phone: str, end_integrations: bool = False) -> None:
    """Move an account to another phone, end its sessions and tokens, and name its integrations."""
    with operator_transaction():
        new_phone = PhoneRequest.read({"phoneNumber": phone}).phone_number
        recovered = recover_account(user_id, new_phone, end_integrations=end_integrations)
    if recovered.api_keys or recovered.webhooks:
        print_json(**recovered.as_json())
        if not recovered.ended:
            click.echo("These still work. To end them, add --end-integrations.", err=True)


@user.command()
@click.argument("user_id", metavar="ID", type=click.UUID)
def sign_in_link(user_id: UUID) -> None:
    """Make a link that signs in once, within 15 minutes: the way in when SMS is down."""
    with operator_transaction() as settings:
        url = settings.base_url + issue_sign_in_link(user_id)
    print_json(url=url)


@user.command()
@click.argument("phone")
def erase(phone: str) -> None:
    """End a person's memberships and invitations, and erase their phone and name. For good."""
    with operator_transaction():
        erased = erase_person(PhoneRequest.read({"phoneNumber": phone}).phone_number)
    print_json(**erased.as_json(), outOfReach=_OUT_OF_REACH)


@click.command()
@click.option("--user", "user_id", metavar="ID", type=click.UUID, required=True)
@click.option("--company", "company_id", metavar="ID", type=click.UUID)
def token(user_id: UUID, company_id: UUID | None) -> None:
    """Issue a one-hour API token."""
    with operator_transaction():
        if company_id:
            get_company(company_id)
        access_token = issue_token(get_user(user_id), company_id)
    print_json(accessToken=access_token)
