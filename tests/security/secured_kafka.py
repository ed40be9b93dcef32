"""One broker with an authorizer, a listener for each kind of login, and a user for each command."""

import re
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path

import trustme
from confluent_kafka.admin import (
    AclBinding,
    AclBindingFilter,
    AclOperation,
    AclPermissionType,
    AdminClient,
    ResourcePatternType,
    ResourceType,
    ScramCredentialInfo,
    ScramMechanism,
    UserScramCredentialUpsertion,
)
from cryptography.hazmat.primitives import serialization

from listing_tagger.streams.broker import LocalKafka
from listing_tagger.streams.settings import KafkaSettings
from tests.support.streams import cli_args, wait_until

PASSWORD = "correct-horse-battery"
LISTENERS = {"TLS": "SSL", "MUTUAL": "SSL", "SASL": "SASL_SSL", "OPEN_SASL": "SASL_PLAINTEXT"}
IDEMPOTENT_WRITE = ("IDEMPOTENT_WRITE", "BROKER", "kafka-cluster")

_DOCS = Path(__file__).parents[2] / "docs" / "clusters.md"
_ACL_TABLE = re.findall(r"^\| `([a-z-]+)` \|(.*)\|$", _DOCS.read_text(), re.MULTILINE)
DOCUMENTED_ACLS = {user: row.split("|") for user, row in _ACL_TABLE}

# The table as it was first released. Deployments made from it must keep working.
_OUTPUTS = "listings.category listings.quality listings.dead-letter"
_INPUTS = "listings.new listings.labels"
_RELEASED_TABLE = {
    "run": f"listings.new|{_OUTPUTS}|{_OUTPUTS}|yes|yes|",
    "replay": f"listings.new listings.replay|{_OUTPUTS} listings.replay|{_OUTPUTS}|yes|yes|",
    "retrainer": "listings.labels listings.retrain|"
    "listings.retrain listings.models listings.dead-letter|listings.labels|yes|yes|",
    "retrain": "|listings.retrain||||",
    "publish": f"|{_INPUTS}||||",
    "dead-letters": f"listings.dead-letter {_INPUTS}|{_INPUTS}||yes||",
}
RELEASED_ACLS = {user: row.split("|") for user, row in _RELEASED_TABLE.items()}


def documented_acls(user, settings, table=DOCUMENTED_ACLS):
    """The user's row of the table in the docs, as (operation, resource type, name)."""
    names = {field.default: getattr(settings, field.name) for field in fields(KafkaSettings)}
    *topic_cells, groups, transactional_ids, idempotent_write = table[user]
    acls = [
        (operation, "TOPIC", names[topic.strip("`")])
        for operation, cell in zip(("READ", "WRITE", "DESCRIBE_CONFIGS"), topic_cells, strict=True)
        for topic in cell.split()
    ]
    if groups.strip():
        acls.append(("READ", "GROUP", settings.group))
    if transactional_ids.strip():
        acls.append(("WRITE", "TRANSACTIONAL_ID", settings.group))
    if idempotent_write.strip():
        acls.append(IDEMPOTENT_WRITE)
    return acls


class SecuredKafka:
    """Whoever comes through `bootstrap_servers` is anonymous, and may do anything."""

    def __init__(self, kafka, authority, folder):
        self.bootstrap_servers = kafka.bootstrap_servers
        self.addresses = kafka.addresses
        self.authority = authority
        self.folder = folder
        self.admin = AdminClient({"bootstrap.servers": kafka.bootstrap_servers})

    def allow(self, user, acls):
        prefixed = ("GROUP", "TRANSACTIONAL_ID")
        bindings = [
            AclBinding(
                ResourceType[kind],
                name,
                ResourcePatternType.PREFIXED if kind in prefixed else ResourcePatternType.LITERAL,
                f"User:{user}",
                "*",
                AclOperation[operation],
                AclPermissionType.ALLOW,
            )
            for operation, kind, name in set(acls)
        ]
        for created in self.admin.create_acls(bindings).values():
            created.result()
        # The controller answers before the broker has learned of them.
        users = AclBindingFilter(
            ResourceType.ANY,
            None,
            ResourcePatternType.ANY,
            f"User:{user}",
            None,
            AclOperation.ANY,
            AclPermissionType.ANY,
        )
        wait_until(lambda: set(bindings) <= set(self.admin.describe_acls(users).result()))

    def options(self, settings, login, user, **changes):
        """Command-line options for `user`. A change to None leaves an option out."""
        options = {"ssl_ca": self.folder / "ca.pem"}
        if login == "tls":
            options["bootstrap_servers"] = self.addresses("TLS")
        elif login == "mutual-tls":
            options["bootstrap_servers"] = self.addresses("MUTUAL")
            options |= self.client_certificate(user, self.authority)
        elif login == "OAUTHBEARER":
            options["bootstrap_servers"] = self.addresses("SASL")
            options["sasl_token_callback"] = "tests.security.token_source:token"
            options["kafka_option"] = f"sasl.oauthbearer.config={user}"
        else:
            options["bootstrap_servers"] = self.addresses("SASL")
            options |= {"sasl_mechanism": login, "sasl_username": user, "sasl_password": PASSWORD}
        names = [option for option in cli_args(settings) if "--bootstrap-servers" not in option]
        given = {name: value for name, value in (options | changes).items() if value is not None}
        return names + [f"--{name.replace('_', '-')}={value}" for name, value in given.items()]

    def client_certificate(self, user, authority):
        issued = authority.issue_cert(user, common_name=user)
        certificate, key = (self.folder / f"{user}.{suffix}" for suffix in ("pem", "key"))
        issued.cert_chain_pems[0].write_to_path(certificate)
        key.write_bytes(_pkcs8(issued, serialization.BestAvailableEncryption(PASSWORD.encode())))
        return {"ssl_certificate": certificate, "ssl_key": key, "ssl_key_password": PASSWORD}


@contextmanager
def secured_kafka(folder):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    issued = authority.issue_cert("127.0.0.1")
    key = _pkcs8(issued, serialization.NoEncryption())
    (folder / "broker.pem").write_bytes(key + issued.cert_chain_pems[0].bytes())
    with LocalKafka(listeners=LISTENERS, properties=_properties(folder)) as kafka:
        secured = SecuredKafka(kafka, authority, folder)
        for mechanism in (ScramMechanism.SCRAM_SHA_256, ScramMechanism.SCRAM_SHA_512):
            strength = ScramCredentialInfo(mechanism, 4_096)
            users = [
                UserScramCredentialUpsertion(user, strength, PASSWORD.encode())
                for user in DOCUMENTED_ACLS
            ]
            for added in secured.admin.alter_user_scram_credentials(users).values():
                added.result()
        yield secured
        del secured.admin  # Or it would go on reporting that its broker has gone.


def _properties(folder):
    users = " ".join(f'user_{user}="{PASSWORD}"' for user in DOCUMENTED_ACLS)
    plain = f"org.apache.kafka.common.security.plain.PlainLoginModule required {users};"
    scram = "org.apache.kafka.common.security.scram.ScramLoginModule required;"
    bearer = (
        "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required "
        'unsecuredLoginStringClaim_sub="broker";'
    )
    jaas = {"plain": plain, "scram-sha-256": scram, "scram-sha-512": scram, "oauthbearer": bearer}
    return {
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS",
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": folder / "broker.pem",
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": folder / "ca.pem",
        "ssl.principal.mapping.rules": "RULE:^.*CN=([^,]*).*$/$1/",
        "listener.name.mutual.ssl.client.auth": "required",
        # With any limit set here, a connection also ends when its token expires.
        "listener.name.sasl.oauthbearer.connections.max.reauth.ms": 3_600_000,
        "sasl.enabled.mechanisms": ",".join(jaas).upper(),
        **{
            f"listener.name.{listener}.{mechanism}.sasl.jaas.config": module
            for listener in ("sasl", "open_sasl")
            for mechanism, module in jaas.items()
        },
    }


def _pkcs8(issued, encryption):
    key = serialization.load_pem_private_key(issued.private_key_pem.bytes(), None)
    return key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, encryption
    )
