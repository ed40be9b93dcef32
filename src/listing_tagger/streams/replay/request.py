from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Request:
    """What a user asks to have replayed. None leaves it to the stored job, or to the default."""

    job: str | None = None
    since: str | None = None
    until: str | None = None
    allow_partial: bool = False
    model_version: str | None = None
    output_category_topic: str | None = None
    output_quality_topic: str | None = None
