"""`listing-tagger`, with producers that can be made to fail at the worst moment.

After SIGUSR1 the process kills itself, and after SIGUSR2 it stops itself, once its next batch is
with the brokers and not yet committed. With SOAK_WITHOUT_TRANSACTIONS set, events bypass the
transaction, which shows that the audit can fail.
"""

import os
import signal
import sys

from listing_tagger.cli.app import main
from listing_tagger.streams.kafka import transactions
from listing_tagger.streams.kafka.clients import make_producer

WITHOUT_TRANSACTIONS = "SOAK_WITHOUT_TRANSACTIONS"
KILL_MID_BATCH, STOP_MID_BATCH = signal.SIGUSR1, signal.SIGUSR2

_pending_signals = []


class FaultyProducer:
    def __init__(self, settings, config):
        self._producer = make_producer(settings, config)
        bypass = os.environ.get(WITHOUT_TRANSACTIONS)
        self._writer = make_producer(settings) if bypass else self._producer
        self._category_topic = settings.category_topic
        self._has_events = False

    def produce(self, topic, *arguments, **options):
        self._has_events |= topic == self._category_topic
        self._writer.produce(topic, *arguments, **options)

    def __getattr__(self, name):
        return getattr(self._producer, name)

    def commit_transaction(self, timeout):
        has_events, self._has_events = self._has_events, False
        self._writer.flush(timeout)
        if has_events and _pending_signals:
            signal.raise_signal(_pending_signals.pop())
        self._producer.commit_transaction(timeout)


if __name__ == "__main__":
    signal.signal(KILL_MID_BATCH, lambda *_: _pending_signals.append(signal.SIGKILL))
    signal.signal(STOP_MID_BATCH, lambda *_: _pending_signals.append(signal.SIGSTOP))
    transactions.make_producer = FaultyProducer
    main([*sys.argv[1:], f"--kafka-option=client.id=soak-{os.getpid()}"])
