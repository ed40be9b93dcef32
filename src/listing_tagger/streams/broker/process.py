"""One Kafka server: its configuration file, its storage and its JVM."""

import json
import subprocess
from collections.abc import Mapping
from pathlib import Path

from listing_tagger.errors import UserError
from listing_tagger.streams.kafka.failures import attempts

START_TIMEOUT = 180.0
STOP_TIMEOUT = 30.0

# Chosen for a quick start and a small footprint, since a local broker shares its machine.
JVM_OPTIONS = (
    "-Xms256m",
    "-Xmx768m",
    "-XX:+UseSerialGC",
    "-XX:TieredStopAtLevel=1",
    "-XX:-UsePerfData",
    "-XX:+ExitOnOutOfMemoryError",
    "-Djava.net.preferIPv4Stack=true",
    "-Dorg.slf4j.simpleLogger.showDateTime=true",
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
    "-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info",
)
STARTED = "Kafka Server started"


class Broker:
    """A combined broker and controller. It keeps its data when it is killed and started again."""

    def __init__(
        self,
        java: list[str],
        properties: Mapping[str, object],
        storage: Path,
        scratch: Path,
        process_group: int,
    ) -> None:
        self._java = [*java, *JVM_OPTIONS]
        self._storage = storage
        self._process_group = process_group
        self._process: subprocess.Popen[bytes] | None = None
        self.log = scratch / f"{storage.name}.log"
        self._config = scratch / f"{storage.name}.properties"
        # JSON's string escapes are also those of a Java properties file.
        lines = [f"{name}={json.dumps(str(value))[1:-1]}\n" for name, value in properties.items()]
        self._config.write_text("".join(lines) + "log.dirs=data\n")

    @property
    def running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def format(self, cluster_id: str) -> None:
        """Prepares the storage, unless an earlier run has."""
        if (self._storage / "data" / "meta.properties").exists():
            return
        self._storage.mkdir(parents=True, exist_ok=True)
        tool = ("kafka.tools.StorageTool", "format", "--cluster-id", cluster_id, "--config")
        if self._spawn(*tool, str(self._config)).wait():
            raise self.failure("could not format its storage")

    def start(self) -> None:
        self.launch()
        self.wait_until_ready()

    def launch(self) -> None:
        self._process = self._spawn("kafka.Kafka", str(self._config))

    def wait_until_ready(self) -> None:
        for _ in attempts(START_TIMEOUT, pause=0.05):
            if STARTED in self.log.read_text(errors="replace"):
                return
            if not self.running:
                break
        raise self.failure("did not start")

    def stop(self) -> None:
        """A clean shutdown, which spares the next start a recovery of the logs."""
        if self._process:
            self._process.terminate()
            try:
                self._process.wait(STOP_TIMEOUT)
            except subprocess.TimeoutExpired:
                self.kill()

    def kill(self) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()

    def failure(self, what: str) -> UserError:
        lines = self.log.read_text(errors="replace").splitlines()
        messages = [line for line in lines if not line.startswith("\t")]
        return UserError(f"The local broker {what}. Its log ends:\n" + "\n".join(messages[-8:]))

    def _spawn(self, *arguments: str) -> subprocess.Popen[bytes]:
        with self.log.open("wb") as log:
            return subprocess.Popen(
                [*self._java, *arguments],
                cwd=self._storage,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                process_group=self._process_group,
            )
