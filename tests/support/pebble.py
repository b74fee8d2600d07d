"""Pebble, a certificate authority for tests. It checks `localhost` by TLS-ALPN, on one port."""

import json
import os
import shutil
import ssl
import subprocess
from contextlib import contextmanager

import httpx
import pytest
import trustme

from tests.support.waiting import eventually, free_port, is_listening


@contextmanager
def running_pebble(folder, checks_port):
    """Gives its directory's address, and a file that trusts both it and what it issues."""
    if not shutil.which("pebble"):
        pytest.skip("Debian's pebble is not installed")
    authority, port, management = trustme.CA(), free_port(), free_port()
    own, trusted, file = (folder / name for name in ("pebble.pem", "trusted.pem", "pebble.json"))
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(own)
    settings = {
        "listenAddress": f"127.0.0.1:{port}",
        "managementListenAddress": f"127.0.0.1:{management}",
        "certificate": str(own),
        "privateKey": str(own),
        "httpPort": free_port(),
        "tlsPort": checks_port,
    }
    file.write_text(json.dumps({"pebble": settings}))
    env = {"PATH": os.environ["PATH"], "PEBBLE_VA_NOSLEEP": "1", "PEBBLE_WFE_NONCEREJECT": "0"}
    with subprocess.Popen(["pebble", "-config", file], env=env) as process:
        try:
            eventually(lambda: is_listening(port) and is_listening(management))
            authority.configure_trust(context := ssl.create_default_context())
            root = httpx.get(
                f"https://127.0.0.1:{management}/roots/0", verify=context, trust_env=False
            )
            trusted.write_bytes(authority.cert_pem.bytes() + root.content)
            yield f"https://127.0.0.1:{port}/dir", trusted
        finally:
            process.kill()
