"""Fresh topics, and a worker process on them."""

import subprocess
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

import msgspec
import psutil
from confluent_kafka import Consumer, KafkaError, Message, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic

from benchmarks.peers.category import Row
from benchmarks.peers.job import CONSUMER_TUNING, Job

PARTITIONS = 6
PATIENCE = 180.0


class Worker(psutil.Popen):
    def family(self) -> list[psutil.Process]:
        return [self, *self.children(recursive=True)]

    def cpu_seconds(self) -> float:
        # Linux's clock_getcpuclockid, which counts nanoseconds where /proc counts hundredths.
        return sum(time.clock_gettime(~process.pid << 3 | 2) for process in self.family())


@contextmanager
def running(command: Sequence[object]) -> Iterator[Worker]:
    worker = Worker(list(map(str, command)), stdout=subprocess.DEVNULL)
    try:
        yield worker
    finally:
        with suppress(psutil.NoSuchProcess):
            for process in worker.family():
                process.kill()
        worker.wait()


class Topics:
    """Three topics and a group, which are deleted at the end of a `with` block."""

    def __init__(self, servers: str) -> None:
        name = f"bench-{uuid.uuid4().hex[:8]}"
        self._names = [f"{name}.{topic}" for topic in ("listings", "category", "quality")]
        self.job = Job(servers, name, *self._names)
        self.client = {"bootstrap.servers": servers, "log_level": 2}
        self.sent = 0
        self._ends: dict[int, int] = {}

    def __enter__(self) -> "Topics":
        self._admin = AdminClient(self.client)
        topics = [NewTopic(name, PARTITIONS) for name in self._names]
        for created in self._admin.create_topics(topics).values():
            created.result()
        feeding = {"transactional.id": f"{self.job.group}.feed", "linger.ms": 50}
        self._feeder = Producer(self.client | feeding | {"queue.buffering.max.messages": 0})
        self._feeder.init_transactions(PATIENCE)
        # Under read_committed, asking for offsets backs off whenever a transaction is open.
        watching = {"group.id": self.job.group, "isolation.level": "read_uncommitted"}
        self._offsets = Consumer(self.client | watching)
        return self

    def __exit__(self, *_: object) -> None:
        self._offsets.close()
        for deleted in self._admin.delete_topics(self._names).values():
            deleted.result()

    def feed(self, listings: Sequence[Row]) -> None:
        """One transaction, so that a worker meets the whole backlog at once."""
        self._feeder.begin_transaction()
        for listing in listings:
            self._feeder.produce(
                self.job.listings_topic,
                msgspec.json.encode(listing),
                listing["id"],
                on_delivery=self._note_end,
            )
        self._feeder.commit_transaction()
        self.sent += len(listings)

    def wait_until_tagged(self, worker: Worker) -> None:
        partitions = [TopicPartition(self.job.listings_topic, number) for number in self._ends]
        deadline = time.monotonic() + PATIENCE
        while worker.poll() is None and time.monotonic() < deadline:
            committed = self._offsets.committed(partitions, PATIENCE)
            if all(part.offset >= self._ends[part.partition] for part in committed):
                return
            time.sleep(0.01)
        raise RuntimeError(f"The worker ended or stalled: {worker.args}")

    def reader(self) -> Consumer:
        """Reads the committed events of both output topics, from the first."""
        group = {"group.id": f"{self.job.group}.reader", "enable.auto.commit": False}
        reader = Consumer(self.client | CONSUMER_TUNING | group)
        reader.assign(
            [TopicPartition(name, n) for name in self._names[1:] for n in range(PARTITIONS)]
        )
        return reader

    def check_all_answered(self) -> None:
        """A rate means nothing unless both events came for every listing."""
        answered = set()
        with self.reader() as reader:
            while len(answered) < 2 * self.sent:
                if not (messages := reader.consume(min(10_000, 2 * self.sent - len(answered)), 30)):
                    raise RuntimeError(f"{len(answered):,} events for {self.sent:,} listings")
                answered.update((message.topic(), message.key()) for message in messages)

    def _note_end(self, _: KafkaError | None, message: Message) -> None:
        self._ends[message.partition()] = message.offset() + 1
