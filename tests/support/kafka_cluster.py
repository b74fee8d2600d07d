"""Three Kafka brokers that a test can kill, freeze and restart."""

import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tests.support.broker import Broker
from tests.support.kafka_node import Node, listening
from tests.support.waiting import eventually, free_port

PATIENCE_SECONDS = 180  # for an election, and then the time-outs of several clients

_CONTROLLER_ID = 9
_REPLICATED = {
    "default.replication.factor": 3,
    "offsets.topic.replication.factor": 3,
    "min.insync.replicas": 2,
    "broker.heartbeat.interval.ms": 500,
    "initial.broker.registration.timeout.ms": 1000 * PATIENCE_SECONDS,
    "replica.lag.time.max.ms": 10_000,
}


class Cluster(Broker):
    def __init__(self, nodes, ports):
        super().__init__(tuple(f"127.0.0.1:{port}" for port in ports.values()))
        self.nodes = nodes  # by their ids

    def mend(self):
        """Brings back every broker, and waits until each has all that the others have."""
        for node in self.nodes.values():
            if node.is_running:
                node.thaw()
            else:
                node.start()
        for node in self.nodes.values():
            node.wait_until_started()
        eventually(self._is_whole, PATIENCE_SECONDS)

    def leaders(self, topic):
        """The id of each partition's."""
        return [partition.leader for partition in self.topics()[topic]]

    def _is_whole(self):
        found = self.metadata()
        copies = [p.isrs for topic in found.topics.values() for p in topic.partitions.values()]
        return all(len(each) == len(self.nodes) for each in [found.brokers, *copies])


@contextmanager
def running_cluster():
    """The controller is a fourth process, so that the last broker still hears from it."""
    controller_port, ports = free_port(), {number: free_port() for number in (1, 2, 3)}
    common = _REPLICATED | {
        "controller.quorum.voters": f"{_CONTROLLER_ID}@127.0.0.1:{controller_port}"
    }
    with ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="kafka-")))

        def new_node(number, role, listener, port):
            own = {"node.id": number, "process.roles": role}
            node = Node(
                folder / str(number), common | own | listening({listener: ("PLAINTEXT", port)})
            )
            cleanup.callback(node.kill)
            return node

        controller = new_node(_CONTROLLER_ID, "controller", "CONTROLLER", controller_port)
        brokers = {n: new_node(n, "broker", "DIRECT", port) for n, port in ports.items()}
        nodes = [controller, *brokers.values()]
        with ThreadPoolExecutor(len(nodes)) as threads:
            list(threads.map(Node.format, nodes))
        for node in nodes:
            node.start()
        for node in nodes:
            node.wait_until_started()
        cluster = Cluster(brokers, ports)
        cluster.mend()
        cluster.warm_up()
        yield cluster
