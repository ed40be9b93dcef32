"""A Quix Streams app. A sink is its way to score in batches, and delivers at least once."""

import sys
import tempfile

from confluent_kafka import Producer
from quixstreams import Application
from quixstreams.sinks import BatchingSink, SinkBatch

from benchmarks.peers.job import BATCH_SIZE, CONSUMER_TUNING, PRODUCER_TUNING, Job, Scorer, start


class TaggingSink(BatchingSink):
    def __init__(self, job: Job, scorer: Scorer) -> None:
        super().__init__()
        self.job, self.scorer = job, scorer
        self.producer = Producer({"bootstrap.servers": job.servers} | PRODUCER_TUNING)

    def write(self, batch: SinkBatch) -> None:
        items = list(batch)
        answers = self.scorer.answer(
            [item.value for item in items],
            [(batch.topic, batch.partition, item.offset) for item in items],
        )
        for item, (category, quality) in zip(items, answers, strict=True):
            self.producer.produce(self.job.category_topic, category, item.key, headers=item.headers)
            self.producer.produce(self.job.quality_topic, quality, item.key, headers=item.headers)

    def flush(self) -> None:
        super().flush()
        self.producer.flush()


if __name__ == "__main__":
    job = start()
    with tempfile.TemporaryDirectory() as folder:
        app = Application(
            job.servers,
            consumer_group=job.group,
            auto_offset_reset="earliest",
            consumer_extra_config=CONSUMER_TUNING,
            consumer_poll_timeout=0.05,
            commit_interval=0.1,
            commit_every=BATCH_SIZE,
            state_dir=folder,
            loglevel="ERROR",
        )
        listings = app.topic(job.listings_topic, value_deserializer="bytes")
        app.dataframe(listings).sink(TaggingSink(job, Scorer(*sys.argv[2:])))
        app.run()
