"""A fleet of workers on a cluster, and the things that are done to it."""

import logging
import os
import random
import signal
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import psutil
from confluent_kafka import KafkaException

from benchmarks.soak import worker
from listing_tagger.lifecycle.store import ModelStore
from listing_tagger.streams.kafka.clients import connect, make_consumer
from listing_tagger.streams.kafka.offsets import committed_offsets, end_offsets
from tests.support.streams import (
    cli_args,
    create_topic,
    delete_topic,
    grow_topic,
    transactional_ids,
    wait_until,
)

logger = logging.getLogger(__name__)

PATIENCE_SECONDS = 180

# Kafka's own are a day for producers, and a week for transactional ids and for offsets.
SHORT_EXPIRIES = {
    "transactional.id.expiration.ms": 15_000,
    "transaction.remove.expired.transaction.cleanup.interval.ms": 1_000,
    "producer.id.expiration.ms": 15_000,
    "producer.id.expiration.check.interval.ms": 1_000,
    "offsets.retention.minutes": 1,
    "offsets.retention.check.interval.ms": 1_000,
}
# These come once every listing so far has been answered, and no more are sent meanwhile.
QUIET_FAULTS = ("idle_until_ids_expire", "stop_until_offsets_expire", "recreate_input")


class Fleet:
    def __init__(self, cluster, kafka, models, seed, transactions=True):
        self.workers = []
        self._cluster = cluster
        self._kafka = kafka
        self._store = ModelStore(models)
        self._random = random.Random(seed)
        self._admin = connect(kafka)
        self._command = [sys.executable, "-m", worker.__name__, "run", f"--models={models}"]
        self._environment = os.environ | (
            {} if transactions else {worker.WITHOUT_TRANSACTIONS: "1"}
        )

    def scale_up(self):
        self.workers.append(
            subprocess.Popen(
                [*self._command, *cli_args(self._kafka)],
                cwd=Path(__file__).parents[2],
                env=self._environment,
            )
        )

    def scale_down(self):
        leaver = self._take_one()
        leaver.terminate()
        assert leaver.wait(PATIENCE_SECONDS) == 0, "a worker did not leave cleanly"

    def kill_worker(self):
        victim = self._take_one()
        victim.kill()
        victim.wait()
        self.scale_up()

    def kill_worker_mid_batch(self):
        victim = self._take_one()
        victim.send_signal(worker.KILL_MID_BATCH)
        assert victim.wait(PATIENCE_SECONDS) == -signal.SIGKILL
        self.scale_up()

    def stop_worker_mid_batch(self):
        """For longer than its session, so that it wakes with partitions that others now hold."""
        victim = self._take_one()
        try:
            victim.send_signal(worker.STOP_MID_BATCH)
            wait_until(lambda: psutil.Process(victim.pid).status() == "stopped", PATIENCE_SECONDS)
            self.await_stable_group()
            # Sometimes it wakes before its successor has fenced it, and sometimes after.
            time.sleep(self._random.uniform(0, 2))
        finally:
            victim.send_signal(signal.SIGCONT)
            self.workers.append(victim)

    def kill_broker(self):
        broker = self._random.choice(self._cluster.brokers)
        broker.kill()
        wait_until(lambda: self._fewest_replicas_in_sync() == 2, PATIENCE_SECONDS)
        time.sleep(self._random.uniform(1, 3))
        broker.start()
        wait_until(lambda: self._fewest_replicas_in_sync() == 3, PATIENCE_SECONDS)

    def idle_until_ids_expire(self):
        assert transactional_ids(self._kafka), "the workers had no transactional ids to expire"
        wait_until(lambda: not transactional_ids(self._kafka), PATIENCE_SECONDS, pause=1)

    def stop_until_offsets_expire(self):
        def has_offsets():
            topic = self._kafka.listings_topic
            offsets = committed_offsets(observer, topic, end_offsets(self._kafka, topic))
            return max(offsets.values()) >= 0

        count = len(self.workers)
        for _ in range(count):
            self.scale_down()
        with closing(make_consumer(self._kafka, self._kafka.group)) as observer:
            assert has_offsets(), "the group had no offsets to expire"
            wait_until(lambda: not has_offsets(), PATIENCE_SECONDS, pause=2)
        for _ in range(count):
            self.scale_up()

    def recreate_input(self):
        """With fewer partitions than it had."""
        delete_topic(self._kafka, self._kafka.listings_topic)
        time.sleep(self._random.uniform(0, 3))
        create_topic(self._kafka, self._kafka.listings_topic, self._kafka.partitions - 1)

    def grow_input(self):
        """Doubles its partitions under a backlog, which builds up while the workers are stopped."""
        topic = self._kafka.listings_topic
        before = len(end_offsets(self._kafka, topic))
        for process in self.workers:
            process.send_signal(signal.SIGSTOP)
        try:
            time.sleep(2)
            grow_topic(self._kafka, topic, 2 * before)
            wait_until(lambda: end_offsets(self._kafka, topic).get(before), PATIENCE_SECONDS)
            time.sleep(2)
        finally:
            for process in self.workers:
                process.send_signal(signal.SIGCONT)

    def swap_model(self):
        live = self._store.require_live()
        self._store.promote(next(m.version for m in self._store.manifests() if m.version != live))

    def await_stable_group(self):
        def is_stable():
            assert all(process.poll() is None for process in self.workers), "a worker crashed"
            group = self._kafka.group
            described = self._admin.describe_consumer_groups([group], request_timeout=2)[group]
            if error := described.exception():
                # A client can go on asking a coordinator that has since been replaced.
                logger.info("Reconnecting after: %s", error)
                self._admin = connect(self._kafka)
                return False
            members = {member.client_id for member in described.result().members}
            ours = {f"soak-{process.pid}" for process in self.workers}
            seen[:] = described.result().state.name, members
            return seen == ["STABLE", ours]

        seen = []
        try:
            wait_until(is_stable, PATIENCE_SECONDS)
        except AssertionError as failure:
            failure.add_note(f"The group was last seen as {seen}")
            raise

    def close(self):
        for process in self.workers:
            process.kill()
            process.wait()

    def _take_one(self):
        return self.workers.pop(self._random.randrange(len(self.workers)))

    def _fewest_replicas_in_sync(self):
        try:
            topics = self._admin.list_topics(timeout=2).topics.values()
        except KafkaException:
            return None
        return min(len(part.isrs) for topic in topics for part in topic.partitions.values())
