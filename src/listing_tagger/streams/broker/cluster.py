"""A cluster of local brokers, on ports that are free."""

import os
import random
import secrets
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from listing_tagger.errors import UserError
from listing_tagger.progress import step
from listing_tagger.streams.broker.process import Broker
from listing_tagger.streams.broker.runtime import fetch_jars, find_java

WATCHDOG = Path(__file__).with_name("watchdog.py")
LOOPBACK = "127.0.0.1"

# Below the kernel's own range, so no outgoing connection takes the port of a stopped broker.
_PORTS = range(15_000, 32_000)

# Production defaults assume a large machine and a long life.
SMALL_AND_QUICK = {
    "offsets.topic.num.partitions": 3,
    "transaction.state.log.num.partitions": 3,
    "group.initial.rebalance.delay.ms": 0,
    "broker.heartbeat.interval.ms": 500,
    "log.cleaner.dedupe.buffer.size": 8 * 2**20,
    "num.network.threads": 2,
    "num.io.threads": 4,
    "background.threads": 2,
}


def free_ports(count: int) -> list[int]:
    return list(filter(_is_free, random.SystemRandom().sample(_PORTS, count + 20)))[:count]


def _is_free(port: int) -> bool:
    try:
        socket.create_server((LOOPBACK, port)).close()
    except (OSError, OverflowError):
        return False
    return True


def _sole_use_of(data_dir: Path) -> AbstractContextManager[object]:
    # Kafka's own lock is too late: a combined node writes to its metadata log before taking it.
    try:
        return FileLock(data_dir / "lock").acquire(blocking=False)
    except Timeout:
        raise UserError(
            f"{data_dir} is locked by another local broker. Stop it, or give another --data-dir."
        ) from None


class LocalKafka:
    """A KRaft cluster that serves for the length of a `with` block, and never outlives its parent.

    `port` is the first broker's; the others are free ones. Without `data_dir` nothing is kept.
    `listeners` adds listeners by name and security protocol, and `properties` adds or overrides
    broker settings.
    """

    def __init__(
        self,
        port: int | None = None,
        data_dir: Path | None = None,
        size: int = 1,
        listeners: Mapping[str, str] | None = None,
        properties: Mapping[str, object] | None = None,
    ) -> None:
        self.brokers: list[Broker] = []
        self._data_dir = data_dir
        self._size = size
        self._overrides = dict(properties or {})
        self._protocols = {"PLAINTEXT": "PLAINTEXT", "CONTROLLER": "PLAINTEXT", **(listeners or {})}
        free = iter(free_ports(size * len(self._protocols)))
        self._ports = {name: [next(free) for _ in range(size)] for name in self._protocols}
        if port is not None:
            if not port or not _is_free(port):
                raise UserError(f"Port {port} is in use or not allowed. Give another with --port.")
            self._ports["PLAINTEXT"][0] = port

    @property
    def bootstrap_servers(self) -> str:
        return self.addresses("PLAINTEXT")

    def addresses(self, listener: str) -> str:
        return ",".join(f"{LOOPBACK}:{port}" for port in self._ports[listener])

    def __enter__(self) -> Self:
        java = [str(find_java()), "-cp", os.pathsep.join(map(str, fetch_jars()))]
        with ExitStack() as cleanup, step("Starting Apache Kafka"):
            if self._data_dir:
                cleanup.enter_context(_sole_use_of(self._data_dir))
            scratch = Path(tempfile.mkdtemp(prefix="listing-tagger-kafka-"))
            watchdog = subprocess.Popen(
                [sys.executable, "-I", WATCHDOG, scratch], stdin=subprocess.PIPE, process_group=0
            )
            cleanup.enter_context(watchdog)
            cluster_id = secrets.token_hex(11)
            for index in range(self._size):
                storage = (self._data_dir or scratch) / f"broker-{index}"
                broker = Broker(java, self._properties(index), storage, scratch, watchdog.pid)
                cleanup.callback(broker.stop if self._data_dir else broker.kill)
                self.brokers.append(broker)
                broker.format(cluster_id)
            # No broker is ready until a majority of the controllers is up.
            for broker in self.brokers:
                broker.launch()
            for broker in self.brokers:
                broker.wait_until_ready()
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def serve_forever(self) -> None:
        """Raises UserError if a broker ends by itself."""
        while True:
            for broker in self.brokers:
                if not broker.running:
                    raise broker.failure("has stopped")
            time.sleep(0.5)

    def _properties(self, index: int) -> dict[str, object]:
        replicas, in_sync = min(self._size, 3), 2 if self._size >= 3 else 1
        voters = enumerate(self.addresses("CONTROLLER").split(","))
        return {
            "node.id": index,
            "process.roles": "broker,controller",
            "controller.quorum.voters": ",".join(f"{node}@{address}" for node, address in voters),
            "controller.listener.names": "CONTROLLER",
            "listeners": ",".join(
                f"{name}://{LOOPBACK}:{ports[index]}" for name, ports in self._ports.items()
            ),
            "listener.security.protocol.map": ",".join(map(":".join, self._protocols.items())),
            "auto.create.topics.enable": "false",
            "default.replication.factor": replicas,
            "min.insync.replicas": in_sync,
            "offsets.topic.replication.factor": replicas,
            "transaction.state.log.replication.factor": replicas,
            "transaction.state.log.min.isr": in_sync,
            **SMALL_AND_QUICK,
            **self._overrides,
        }
