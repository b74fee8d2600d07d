"""The `apps` commands."""

import click

from portal.cli.context import operator_session, print_json
from portal.core.db.session import transaction
from portal.oidc import signing_keys


@click.group()
def apps() -> None:
    """Look after sign-in to companies' apps."""


@apps.command()
@click.option("--leaked", is_flag=True, help="Sign with it at once, and withdraw the earlier keys.")
def rotate_key(leaked: bool) -> None:
    """Publish a new key, which signs in two hours. What the earlier ones signed still verifies."""
    with operator_session(), transaction():
        key = signing_keys.rotate_key(withdraw_earlier=leaked)
    print_json(keyId=key.kid)
