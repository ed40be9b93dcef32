"""The commands as processes: killed, stopped and supervised."""

import json
import re
import signal
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import msgspec
import psutil
import pytest
from kafka import KafkaProducer

from listing_tagger.catalogues.sample import sample_listings
from listing_tagger.cli.app import main
from listing_tagger.streams.kafka.clients import make_producer
from listing_tagger.streams.kafka.records import send
from listing_tagger.streams.kafka.topics import ensure_topics
from tests.support.streams import (
    await_records,
    cli_args,
    command,
    events,
    fresh_settings,
    listing,
    produce,
    read_committed,
    wait_until,
)


@contextmanager
def steady_listings(kafka):
    """Gives the list of those sent so far."""
    ensure_topics(kafka, kafka.listings_topic)
    sent, stop = [], threading.Event()

    def keep_sending():
        with closing(KafkaProducer(bootstrap_servers=kafka.bootstrap_servers)) as producer:
            for item in sample_listings():
                sent.append(msgspec.json.encode(item))
                producer.send(kafka.listings_topic, sent[-1], item.id.encode())
                if stop.wait(0.005):
                    break
            producer.flush()

    with ThreadPoolExecutor(max_workers=1) as pool:
        sending = pool.submit(keep_sending)
        try:
            yield sent
        finally:
            stop.set()
            sending.result()


def test_sigkill_loses_and_repeats_nothing(kafka, sample_store, tmp_path, capsys):
    run = ["run", "--models", sample_store, *cli_args(kafka)]
    with ExitStack() as processes:
        first = processes.enter_context(command(*run))
        with steady_listings(kafka) as sent:
            await_records(kafka, kafka.category_topic, 200)
            first.kill()
            killed_at = time.monotonic()
            first.wait()
            sent_by_then = len(sent)
            processes.enter_context(command(*run))
            await_records(kafka, kafka.category_topic, sent_by_then + 1)
            resumed_after = time.monotonic() - killed_at
        tagged = {
            "category": await_records(kafka, kafka.category_topic, len(sent)),
            "quality": await_records(kafka, kafka.quality_topic, len(sent)),
        }

    (tmp_path / "sent.jsonl").write_bytes(b"\n".join(sent))
    main(["tag", str(tmp_path / "sent.jsonl"), "--models", str(sample_store)])
    expected = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    for kind, records in tagged.items():
        found = sorted(events(records), key=lambda event: event["id"])
        assert all(event.pop("source")["topic"] == kafka.listings_topic for event in found)
        assert found == sorted((row[kind] for row in expected), key=lambda event: event["id"])
    assert resumed_after < 15


def children(process):
    every = psutil.Process(process.pid).children()
    return [child for child in every if "spawn_main" in " ".join(child.cmdline())]


def test_workers_are_replaced_counted_together_and_end_with_their_parent(
    kafka, sample_store, endpoints
):
    options = ["--workers", 2, "--metrics-port", endpoints.port, *cli_args(kafka)]
    with command("run", "--models", sample_store, *options) as parent:
        produce(kafka, [listing(number) for number in range(100)])
        wait_until(lambda: endpoints.metric("listings_total") == 100)
        wait_until(lambda: endpoints.status("/readyz") == 200)

        children(parent)[0].terminate()
        wait_until(lambda: endpoints.metric("worker_exits_total") == 1)
        wait_until(lambda: endpoints.status("/readyz") == 200 and len(children(parent)) == 2)
        produce(kafka, [listing(number) for number in range(100, 200)])
        wait_until(lambda: endpoints.metric("listings_total") == 200)

        workers = children(parent)
        parent.kill()
    wait_until(lambda: all(not w.is_running() or w.status() == "zombie" for w in workers))
    assert len(read_committed(kafka, kafka.category_topic)) == 200


@pytest.mark.parametrize(("workers", "stop"), [(1, signal.SIGINT), (2, signal.SIGTERM)])
def test_a_signal_finishes_the_batch_and_exits(kafka, sample_store, workers, stop):
    run = ["run", "--models", sample_store, "--workers", workers, *cli_args(kafka)]
    with steady_listings(kafka), command(*run, stderr=subprocess.PIPE) as process:
        await_records(kafka, kafka.category_topic, 100)
        process.send_signal(stop)
        _, log = process.communicate(timeout=60)

    assert (process.returncode, "Traceback" in log) == (0, False)
    written = read_committed(kafka, kafka.category_topic, "read_uncommitted")
    assert len(await_records(kafka, kafka.quality_topic, len(written))) == len(written)


def test_a_mistake_that_only_workers_see_stops_them_all(kafka, sample_store, capfd):
    options = ["--workers", "2", "--kafka-option", "session.timeout.ms=1500", *cli_args(kafka)]
    with pytest.raises(SystemExit):
        main(["run", "--models", str(sample_store), *options])

    log = capfd.readouterr().err
    assert "--kafka-option session.timeout.ms=MS" in log
    assert "Traceback" not in log


@pytest.mark.slow
@pytest.mark.parametrize(
    ("description", "count"),
    [("steel kettle " * 15_000, 2_048), ("\ufdfa" * 200_000, 128)],
    ids=["long", "eighteen times as long once normalised"],
)
def test_a_backlog_of_huge_compressed_listings_takes_under_a_gigabyte(
    broker, sample_store, endpoints, description, count
):
    kafka = fresh_settings(broker, partitions=6)
    ensure_topics(kafka, kafka.listings_topic)
    producer = make_producer(kafka, {"compression.type": "zstd", "linger.ms": 100})
    value = msgspec.json.encode({"id": "1", "title": "Kettle", "description": description})
    send(producer, ((kafka.listings_topic, b"%d" % n, value, None) for n in range(count)))
    producer.flush()

    options = ["--metrics-port", endpoints.port, *cli_args(kafka)]
    with command("run", "--models", sample_store, *options) as process:
        wait_until(lambda: endpoints.metric("listings_total") == count, pause=0.5)
        status = Path(f"/proc/{process.pid}/status").read_text()

    peak_bytes = 1_024 * int(re.search(r"VmHWM:\s*(\d+) kB", status)[1])
    print(f"The worker's peak was {peak_bytes / 1e6:.0f} MB")
    assert peak_bytes < 1e9


def test_publish_sends_listings_without_labels_and_labels_with_them(kafka, tmp_path, capsys):
    file = tmp_path / "rows.csv"
    file.write_text("id,title,category\n007,Steel kettle,Home > Kitchen\n")

    main(["publish", str(file), *cli_args(kafka)])
    main(["publish", str(file), "--labels", *cli_args(kafka)])

    [plain], [label] = (
        read_committed(kafka, topic) for topic in (kafka.listings_topic, kafka.labels_topic)
    )
    assert (plain.key, json.loads(plain.value)) == (b"007", {"id": "007", "title": "Steel kettle"})
    assert json.loads(label.value)["category"] == ["Home", "Kitchen"]
    assert f"Sent 1 labels to {kafka.labels_topic}" in capsys.readouterr().out
