"""Java and Maven: the machine's own, or else conda-forge's."""

import os
import re
import shutil
import ssl
import subprocess
import tempfile
from contextlib import contextmanager
from functools import cache

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.serialization import BestAvailableEncryption, pkcs12

from tests.support.conda_programs import fetched_prefix

VERSION = 17  # the oldest that runs Kafka 4
_FETCH_SECONDS = 600


def java_environment():
    """Variables under which `java` and `mvn` are found."""
    if _are_installed():
        return dict(os.environ)
    prefix = fetched_prefix(f"java-{VERSION}", f"openjdk {VERSION}.*", "maven 3.*")
    path = os.pathsep.join([str(prefix / "bin"), *os.get_exec_path()])
    return os.environ | {"JAVA_HOME": str(prefix / "lib" / "jvm"), "PATH": path}


def fetch_with_maven(name, folder, *arguments):
    with _maven_environment() as env:
        fetch = subprocess.run(
            ["mvn", "-B", "-q", *arguments, "-DoutputDirectory=."],
            cwd=folder,
            env=env,
            capture_output=True,
            text=True,
            timeout=_FETCH_SECONDS,
        )
    if fetch.returncode:
        pytest.skip(f"{name} could not be fetched: {(fetch.stdout + fetch.stderr)[:600]}")


@contextmanager
def _maven_environment():
    """Gives a fetched Java the machine's authorities: its own list lacks a company proxy's."""
    env, trusted = java_environment(), ssl.create_default_context().get_ca_certs(binary_form=True)
    if _are_installed() or not trusted:
        yield env
        return
    entries = [
        pkcs12.PKCS12Certificate(x509.load_der_x509_certificate(each), b"%d" % number)
        for number, each in enumerate(trusted)
    ]
    with tempfile.NamedTemporaryFile(suffix=".p12") as store:
        store.write(pkcs12.serialize_java_truststore(entries, BestAvailableEncryption(b"public")))
        store.flush()
        trust = f"-Djavax.net.ssl.trustStore={store.name} -Djavax.net.ssl.trustStorePassword=public"
        yield env | {"MAVEN_OPTS": f"{trust} {env.get('MAVEN_OPTS', '')}"}


@cache
def _are_installed():
    if not (shutil.which("java") and shutil.which("mvn")):
        return False
    said = subprocess.run(["java", "-version"], capture_output=True, text=True).stderr
    found = re.search(r'version "(\d+)', said)
    return bool(found) and int(found[1]) >= VERSION
