"""One process of Apache Kafka on loopback. Maven fetches it once into the user's cache."""

import shutil
import signal
import subprocess
import time

from portal.core.embedded import locks
from portal.core.embedded.conda_prefix import COMPLETE_MARK
from tests.support.conda_programs import CACHE
from tests.support.java import fetch_with_maven, java_environment

VERSION = "4.4.0"
HOME = CACHE / f"kafka-{VERSION}"

_CLUSTER_ID = "agent-portal-tests-00A"
_PATIENCE_SECONDS = 300
_JAVA_OPTIONS = (
    "-Xmx512m",
    "-XX:+UseSerialGC",
    "-XX:TieredStopAtLevel=1",  # starts sooner
    "-XX:-UsePerfData",  # a killed process would leave its file behind
    "-Djava.net.preferIPv4Stack=true",
    "-Dorg.slf4j.simpleLogger.showDateTime=true",
)
# Smaller and quicker than a stock broker. Like one, it makes any topic that a client lets it.
_SMALL = {
    "background.threads": 2,
    "num.io.threads": 2,
    "num.network.threads": 1,
    "log.cleaner.dedupe.buffer.size": 2 * 1024**2,
    "log.index.size.max.bytes": 1024**2,
    "offsets.topic.num.partitions": 1,
    "group.initial.rebalance.delay.ms": 0,
}
_POM = f"""
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>tests</groupId><artifactId>kafka</artifactId><version>1</version>
  <dependencies>
    <dependency>
      <groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId>
      <version>{VERSION}</version>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId><artifactId>slf4j-simple</artifactId><version>1.7.36</version>
    </dependency>
  </dependencies>
</project>
"""


class Node:
    def __init__(self, folder, settings):
        _fetch()
        folder.mkdir(parents=True)
        self._folder, self._process = folder, None
        self._settings, self._log = folder / "server.properties", folder / "server.log"
        settings = _SMALL | {"log.dirs": folder / "data"} | settings
        self._settings.write_text("".join(f"{name}={value}\n" for name, value in settings.items()))

    def format(self, *options):
        argv = ["format", "--cluster-id", _CLUSTER_ID, "--config", self._settings, *options]
        self._run("kafka.tools.StorageTool", *argv)
        assert self._process.wait(_PATIENCE_SECONDS) == 0, self.log()[-3000:]

    def start(self):
        self._run("kafka.Kafka", self._settings)

    def wait_until_started(self):
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while "Kafka Server started" not in self.log():
            is_starting = self.is_running and time.monotonic() < deadline
            assert is_starting, self.log()[-3000:]
            time.sleep(0.2)

    def stop(self):
        """As an operator does: it first hands its partitions to the others."""
        self._process.terminate()
        self._process.wait(_PATIENCE_SECONDS)

    def kill(self):
        if self._process:
            self._process.kill()
            self._process.wait()

    def freeze(self):
        self._process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self._process.send_signal(signal.SIGCONT)

    @property
    def is_running(self):
        return self._process.poll() is None

    def log(self):
        """Since its last start."""
        return self._log.read_text(errors="replace")

    def _run(self, *arguments):
        argv = ["java", *_JAVA_OPTIONS, f"-Djava.io.tmpdir={self._folder}", "-cp", HOME / "*"]
        with self._log.open("w") as log:
            self._process = subprocess.Popen(
                [*argv, *arguments], env=java_environment(), stdout=log, stderr=log
            )


def listening(listeners, advertised=None):
    """The settings for listeners given as {name: (protocol, port)}. Brokers talk by `DIRECT`."""
    ports = {name: port for name, (_, port) in listeners.items()}
    protocols = dict.fromkeys(["CONTROLLER", "DIRECT"], "PLAINTEXT")
    protocols |= {name: protocol for name, (protocol, _) in listeners.items()}
    return {
        "listeners": _addresses(ports),
        "advertised.listeners": _addresses(ports | (advertised or {})),
        "listener.security.protocol.map": ",".join(map(":".join, protocols.items())),
        "controller.listener.names": "CONTROLLER",
        "inter.broker.listener.name": "DIRECT",
    }


def _addresses(ports):
    return ",".join(f"{name}://127.0.0.1:{port}" for name, port in ports.items())


def _fetch():
    CACHE.mkdir(parents=True, exist_ok=True)
    with locks.acquire(CACHE / f"{HOME.name}.lock"):
        if not (HOME / COMPLETE_MARK).exists():
            shutil.rmtree(HOME, ignore_errors=True)  # an interrupted attempt
            HOME.mkdir()
            (HOME / "pom.xml").write_text(_POM)
            fetch_with_maven("Kafka", HOME, "--strict-checksums", "dependency:copy-dependencies")
            (HOME / COMPLETE_MARK).touch()
