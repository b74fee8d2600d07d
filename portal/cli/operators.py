"""The `operator` commands."""

import click

from portal.accounts.operators import SHELL, all_operators, live_operator_keys
from portal.cli.context import operator_transaction, print_json
from portal.console import operators
from portal.core.phones import published_phone


@click.group()
def operator() -> None:
    """Choose who may use the console at /operator, and /platform."""


@operator.command()
@click.option("--phone", required=True, help="Its account is reused if there is one.")
@click.option("--name")
def add(phone: str, name: str | None) -> None:
    """Make someone an operator."""
    with operator_transaction(create=True):
        user = operators.add_operator(SHELL, {"phoneNumber": phone, "name": name})
    print_json(userId=user.id)


@operator.command()
@click.option("--phone", required=True)
def remove(phone: str) -> None:
    """Take the permission away. The account stays."""
    with operator_transaction():
        operators.remove_operator(SHELL, {"phoneNumber": phone})


@operator.command()
@click.option("--phone", required=True)
def reset_passkeys(phone: str) -> None:
    """Remove an operator's passkeys and sign them out, so that a code opens the console again."""
    with operator_transaction():
        removed = operators.reset_passkeys({"phoneNumber": phone})
    print_json(removed=removed)


@operator.command("list")
def list_operators() -> None:
    """Print each operator as a line of JSON."""
    with operator_transaction():
        for user in all_operators():
            print_json(
                userId=user.id, phoneNumber=published_phone(user.phone_number), name=user.name
            )


@operator.command()
@click.option("--name", required=True)
@click.option("--sync", is_flag=True, help="It may also read and set every user, role and member.")
def key(name: str, sync: bool) -> None:
    """Make a key for /platform. It is shown once."""
    with operator_transaction(create=True):
        secret = operators.create_operator_key({"name": name}, may_sync=sync)
    print_json(apiKey=secret)


@operator.command()
def keys() -> None:
    """Print each live key's name as a line of JSON."""
    with operator_transaction():
        for live in live_operator_keys():
            print_json(name=live.name, createdAt=live.created_at.isoformat(), sync=live.may_sync)


@operator.command()
@click.option("--name", required=True)
def revoke_key(name: str) -> None:
    """End a key."""
    with operator_transaction():
        operators.revoke_operator_key({"name": name})
