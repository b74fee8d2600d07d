"""conda-forge's oauth2-proxy."""

from tests.support.conda_programs import fetched_prefix

VERSION = "7.15"


def fetched_oauth2_proxy():
    prefix = fetched_prefix(f"oauth2-proxy-{VERSION}", f"oauth2-proxy {VERSION}.*")
    return prefix / "bin" / "oauth2-proxy"
