"""A Faust app that scores in batches. It has no transactions, which spares it their cost."""

import sys
import tempfile

import faust

from benchmarks.peers.job import Job, Scorer, start

BATCH_SIZE = 500


def make_app(job: Job, scorer: Scorer, folder: str) -> faust.App:
    app = faust.App(
        job.group,
        broker=f"kafka://{job.servers}",
        datadir=folder,
        web_enabled=False,
        topic_disable_leader=True,
        key_serializer="raw",
        value_serializer="raw",
        # The benchmark follows committed offsets.
        broker_commit_interval=0.1,
        broker_max_poll_records=BATCH_SIZE,
        producer_linger=0.005,
        producer_max_batch_size=2**19,
    )

    @app.agent(app.topic(job.listings_topic))
    async def tag(stream: faust.Stream) -> None:
        async for events in stream.take_events(BATCH_SIZE, within=0.05):
            messages = [event.message for event in events]
            answers = scorer.answer(
                [message.value for message in messages],
                [(message.topic, message.partition, message.offset) for message in messages],
            )
            for message, (category, quality) in zip(messages, answers, strict=True):
                for topic, value in ((job.category_topic, category), (job.quality_topic, quality)):
                    await app.producer.send(topic, message.key, value, None, None, message.headers)

    return app


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        app = make_app(start(), Scorer(*sys.argv[2:]), folder)
        faust.Worker(app, loglevel="error", quiet=True).execute_from_commandline()
