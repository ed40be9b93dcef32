"""One soak: traffic, faults one after another, and the two audits."""

import json
import logging
import time
from contextlib import closing, nullcontext, suppress

from benchmarks.soak.audit import RunningReader, Sightings
from benchmarks.soak.faults import QUIET_FAULTS
from benchmarks.soak.traffic import Traffic
from listing_tagger.streams.outputs import prepare_outputs
from tests.support.streams import read_committed, wait_until

logger = logging.getLogger(__name__)

SECONDS_PER_FAULT = 10


def soak(kafka, fleet, faults, workers, listings, seed):
    """`faults` names methods of the fleet. Returns the figures."""
    outputs = prepare_outputs(kafka)
    traffic, reader = Traffic(kafka, listings, seed), RunningReader(kafka, outputs.topics)
    events, dead_letters = traffic.expected.values()
    expected = dict(zip(outputs.topics, (events, events, dead_letters), strict=True))
    reader.start()
    with closing(fleet), closing(reader):
        for _ in range(workers):
            fleet.scale_up()
        fleet.await_stable_group()
        traffic.start()
        for done, fault in enumerate(faults):
            traffic.horizon = SECONDS_PER_FAULT * (len(faults) - done)
            _await_more_output(reader)
            logger.info("%s", fault)
            with traffic.paused() if fault in QUIET_FAULTS else nullcontext():
                if fault in QUIET_FAULTS:
                    wait_until(lambda: _has_all(reader, expected))
                getattr(fleet, fault)()
                fleet.await_stable_group()
        traffic.finish()
        with suppress(AssertionError):  # The audit says what never came.
            wait_until(lambda: _has_all(reader, expected))
        while fleet.workers:
            fleet.scale_down()
        last, versions = _read_at_the_end(kafka, outputs)
        with suppress(AssertionError):
            wait_until(lambda: reader.sightings.count >= last.count)
    written = read_committed(kafka, outputs.category, "read_uncommitted")
    return {
        "listings": listings,
        "input records": _total(events) + _total(dead_letters),
        "bad records": _total(dead_letters),
        "faults": len(faults),
        "model versions": len(versions),
        "aborted category events": len(written) - _total(last.numbers[outputs.category]),
        "running reader": reader.sightings.faults(expected),
        "last reader": last.faults(expected),
    }


def is_exact(figures):
    return not any([*figures["running reader"].values(), *figures["last reader"].values()])


def _await_more_output(reader):
    time.sleep(1)
    seen = reader.sightings.count
    wait_until(lambda: reader.sightings.count > seen)


def _has_all(reader, expected):
    time.sleep(0.5)
    enough = reader.sightings.count >= sum(map(_total, expected.values()))
    return enough and not reader.sightings.faults(expected)["missing"]


def _read_at_the_end(kafka, outputs):
    sightings, versions = Sightings(), set()
    for topic in outputs.topics:
        for record in read_committed(kafka, topic):
            sightings.add(topic, record.key, record.headers)
            if record.value and topic != outputs.dead_letter:
                event = json.loads(record.value)
                assert event["id"].encode() == record.key, f"{record.key} has {event}"
                versions.add(event["model_version"])
    return sightings, versions


def _total(numbers_by_key):
    return sum(map(len, numbers_by_key.values()))
