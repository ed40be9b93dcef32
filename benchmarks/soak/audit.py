"""Compares what readers saw with what was sent."""

import threading
from collections import Counter, defaultdict
from contextlib import closing

from confluent_kafka import OFFSET_BEGINNING, TopicPartition

from listing_tagger.streams.kafka.clients import make_consumer
from listing_tagger.streams.kafka.offsets import watermarks


class Sightings:
    """For each topic and key, the input numbers in the order in which they were read."""

    def __init__(self):
        self.numbers = defaultdict(lambda: defaultdict(list))
        self.count = 0

    def add(self, topic, key, headers):
        self.numbers[topic][key].append(int(dict(headers)["number"]))
        self.count += 1

    def faults(self, expected_by_topic):
        faults = Counter({"missing": 0, "repeated": 0, "out of order": 0})
        for topic, expected in expected_by_topic.items():
            for key in expected.keys() | self.numbers[topic].keys():
                sent, seen = expected.get(key, []), self.numbers[topic][key]
                faults["missing"] += len(set(sent) - set(seen))
                faults["repeated"] += len(seen) - len(set(seen) & set(sent))
                faults["out of order"] += seen != sorted(seen)
        return dict(faults)


class RunningReader(threading.Thread):
    """A read_committed reader that lives through every fault."""

    def __init__(self, kafka, topics):
        super().__init__(daemon=True)
        self.sightings = Sightings()
        self._closing = threading.Event()
        self._consumer = make_consumer(kafka, f"{kafka.group}.audit", {"log_level": 2})
        partitions = [(topic, number) for topic in topics for number in watermarks(kafka, topic)]
        self._consumer.assign([TopicPartition(*at, OFFSET_BEGINNING) for at in partitions])

    def run(self):
        with closing(self._consumer):
            while not self._closing.is_set():
                for message in self._consumer.consume(10_000, 0.2):
                    if not message.error():
                        self.sightings.add(message.topic(), message.key(), message.headers())

    def close(self):
        self._closing.set()
        self.join()
