import dataclasses


@dataclasses.dataclass(frozen=True, kw_only=True)
class DecodingSettings:
    field: tuple[str, ...] = ()
    """Where a field is in your own events, such as title=product.names.0; repeatable."""

    # Either can hold a password, so both stay out of the repr.
    schema_registry_url: str | None = dataclasses.field(default=None, repr=False)
    """A Schema Registry, for Avro and Protobuf records."""
    schema_registry_option: tuple[str, ...] = dataclasses.field(default=(), repr=False)
    """A setting of its client, such as basic.auth.user.info=USER:PASSWORD; repeatable."""
