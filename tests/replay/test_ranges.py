import time
from datetime import UTC, datetime

import pytest

from listing_tagger.errors import UserError
from listing_tagger.streams.kafka.scan import scan
from listing_tagger.streams.replay.ranges import Range, Time, parse_point, resolve
from tests.replay.support import age_out
from tests.support.streams import listing, produce

HOUR_MS = 3_600_000
DECEMBER = int(datetime(2026, 12, 1, tzinfo=UTC).timestamp() * 1_000)


@pytest.mark.parametrize(
    ("text", "point"),
    [
        ("2026-12-01", Time(DECEMBER)),
        ("2026-12-01T09:00", Time(DECEMBER + 9 * HOUR_MS)),
        ("2026-12-01 09:00+08:00", Time(DECEMBER + HOUR_MS)),
        ("1200", 1200),
        ("0:12,3:7", {0: 12, 3: 7}),
    ],
)
def test_times_and_offsets_are_read(text, point):
    assert parse_point(text) == point


@pytest.mark.parametrize("text", ["yesterday", "", "-5", "7 days", "2026-13-01"])
def test_anything_else_is_refused_with_the_forms(text):
    with pytest.raises(UserError, match="7d"):
        parse_point(text)


@pytest.fixture
def hourly(kafka):
    """On partition 0, offset n is 10 - n hours old. Partition 1 is empty."""
    now = int(time.time() * 1_000)
    times = [now - (10 - number) * HOUR_MS for number in range(10)]
    produce(kafka, [listing(n, partition=0, timestamp_ms=at) for n, at in enumerate(times)])
    return kafka


def test_a_range_resolves_to_offsets(hourly):
    assert resolve(hourly, None, None, False) == Range({0: 0, 1: 0}, {0: 10, 1: 0})
    by_time = resolve(hourly, "7.5h", "150m", False)
    assert by_time.start == {0: 3, 1: 0}
    in_time = by_time.in_time(list(scan(hourly, hourly.listings_topic)))
    assert [message.offset() for message in in_time] == [3, 4, 5, 6, 7]
    assert resolve(hourly, "0:4", "99", False) == Range({0: 4}, {0: 10})
    assert resolve(hourly, "1s", None, False).size() == 0
    with pytest.raises(UserError, match="not before"):
        resolve(hourly, "1h", "2h", False)
    with pytest.raises(UserError, match="no partition 5"):
        resolve(hourly, "5:0", None, False)


def test_a_range_that_starts_before_what_is_kept_needs_consent(hourly):
    age_out(hourly, before=4)

    for since in ("7d", "0:3"):
        with pytest.raises(UserError, match="--allow-partial"):
            resolve(hourly, since, None, False)
        assert resolve(hourly, since, None, True).start[0] == 4
    assert resolve(hourly, "270m", None, False).start[0] == 6
    assert resolve(hourly, None, None, False).start[0] == 4
