"""The `operator` commands."""

import click

from portal.accounts.operators import SHELL, all_operators, live_operator_keys
from portal.cli.operating import operator_transaction, print_json
from portal.workflows.operating import staff


@click.group()
def operator() -> None:
    """Choose who may use the console at /operator, and /platform."""


@operator.command()
@click.option("--phone", required=True, help="Its account is reused if there is one.")
@click.option("--name")
def add(phone: str, name: str | None) -> None:
    """Make someone an operator."""
    with operator_transaction():
        user = staff.add_operator(SHELL, {"phoneNumber": phone, "name": name})
    print_json(userId=user.id)


@operator.command()
@click.option("--phone", required=True)
def remove(phone: str) -> None:
    """Take the permission away. The account stays."""
    with operator_transaction():
        staff.remove_operator(SHELL, {"phoneNumber": phone})


@operator.command()
@click.option("--phone", required=True)
def reset_passkeys(phone: str) -> None:
    """Remove an operator's passkeys and sign them out, so that a code opens the console again."""
    with operator_transaction():
        removed = staff.reset_passkeys({"phoneNumber": phone})
    print_json(removed=removed)


@operator.command("list")
def list_operators() -> None:
    """Print each operator as a line of JSON."""
    with operator_transaction():
        for user in all_operators():
            print_json(userId=user.id, phoneNumber=user.phone_number, name=user.name)


@operator.command()
@click.option("--name", required=True)
def key(name: str) -> None:
    """Make a key for /platform. It is shown once."""
    with operator_transaction():
        secret = staff.create_operator_key({"name": name})
    print_json(apiKey=secret)


@operator.command()
def keys() -> None:
    """Print each live key's name as a line of JSON."""
    with operator_transaction():
        for live in live_operator_keys():
            print_json(name=live.name, createdAt=live.created_at.isoformat())


@operator.command()
@click.option("--name", required=True)
def revoke_key(name: str) -> None:
    """End a key."""
    with operator_transaction():
        staff.revoke_operator_key({"name": name})
