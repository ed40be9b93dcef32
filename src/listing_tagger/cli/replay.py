from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter, validators

from listing_tagger.cli.kafka_options import (
    DEFAULT_DECODING,
    LOCAL_KAFKA,
    Decoding,
    Flag,
    KafkaOptions,
    Workers,
)
from listing_tagger.cli.options import Models, ModelVersion, RulesFile, TitleRulesFile

if TYPE_CHECKING:
    from listing_tagger.streams.replay.backfill import Summary


def replay(
    *,
    models: Models,
    since: Annotated[str | None, Parameter(name="--from")] = None,
    until: Annotated[str | None, Parameter(name="--to")] = None,
    job: str | None = None,
    allow_partial: Flag = False,
    model_version: ModelVersion = None,
    output_category_topic: str | None = None,
    output_quality_topic: str | None = None,
    workers: Workers = 1,
    rate_limit: Annotated[int | None, Parameter(validator=validators.Number(gte=1))] = None,
    dry_run: Flag = False,
    against: str | None = None,
    title_rules: TitleRulesFile = None,
    rules: RulesFile = None,
    kafka: KafkaOptions = LOCAL_KAFKA,
    decoding: Decoding = DEFAULT_DECODING,
) -> None:
    """Tag a stretch of the listings topic again, and exit.

    For example:

    ```
    listing-tagger replay --models models --from 7d --dry-run
    listing-tagger replay --models models --from 2026-12-01 --job december --workers 4
    ```

    Parameters
    ----------
    since
        A date or time in UTC (2026-12-01, 2026-12-01T09:30), an age (7d, 12h, 30m), an offset
        (1200) or partition:offset pairs (0:1200,1:950). By default, the earliest record kept.
    until
        In the same forms, and not included. By default, the end of the topic.
    job
        A name under which the replay can be resumed, or shared between machines.
    allow_partial
        Go on even if Kafka no longer keeps the start of the range.
    output_category_topic
        Write category events here instead of to the live topic.
    output_quality_topic
        Write quality events here instead of to the live topic.
    rate_limit
        At most this many listings a second from this machine.
    dry_run
        Emit nothing, and report how the tags would change between two versions, with examples.
    against
        The version that a dry run compares with. By default the live one, or the one before it.
    """
    from listing_tagger.events import Listing
    from listing_tagger.serving.decoding import Decoder
    from listing_tagger.streams.replay.backfill import Backfill
    from listing_tagger.streams.replay.comparison import compare
    from listing_tagger.streams.replay.jobs import Request
    from listing_tagger.streams.worker.supervisor import stop_on_signals

    request = Request(
        job=job,
        since=since,
        until=until,
        allow_partial=allow_partial,
        model_version=model_version,
        output_category_topic=output_category_topic,
        output_quality_topic=output_quality_topic,
    )
    if dry_run:
        comparison = compare(kafka, models, request, against, Decoder(Listing, decoding))
        print(*comparison.describe(), sep="\n")
        return
    backfill = Backfill(kafka, models, workers, title_rules, decoding, rate_limit, rules=rules)
    with stop_on_signals() as stop:
        print(_describe(backfill.run(request, stop)))


def _describe(summary: "Summary") -> str:
    job = summary.job
    if job.finished:
        return f"The job {job.name} had already finished. To replay again, give another name."
    return (
        f"The job {job.name} is finished, with version {job.model_version}. "
        f"This run tagged {summary.tagged:,} listings and made {summary.dead_letters:,} dead "
        f"letters. Skipped as changed later: {summary.skipped:,}. Repaired: {summary.repaired:,}."
    )
