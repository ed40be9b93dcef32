"""A fleet of workers on a cluster, and the things that are done to it."""

import logging
import os
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
from confluent_kafka import KafkaException

from benchmarks.soak import worker
from listing_tagger.lifecycle.store import ModelStore
from listing_tagger.streams.kafka.clients import connect
from tests.support.streams import cli_args, wait_until

logger = logging.getLogger(__name__)

PATIENCE_SECONDS = 180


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
