from dataclasses import dataclass, field


@dataclass(frozen=True, kw_only=True)
class DecodingSettings:
    """How to read input records.

    Parameters
    ----------
    fields
        Where a field is in your own events, as NAME=PATH, such as title=product.names.0.
    schema_registry_url
        A Schema Registry, for Avro, Protobuf and JSON Schema records.
    schema_registry_option
        A setting of confluent-kafka's registry client, as NAME=VALUE, such as
        basic.auth.user.info=USER:PASSWORD.
    """

    # The registry's settings can hold passwords, so they stay out of the repr.
    fields: tuple[str, ...] = ()
    schema_registry_url: str | None = field(default=None, repr=False)
    schema_registry_option: tuple[str, ...] = field(default=(), repr=False)
