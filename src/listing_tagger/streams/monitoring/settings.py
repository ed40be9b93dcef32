"""Options of the commands that are monitored."""

from dataclasses import dataclass

from listing_tagger.errors import UserError

MIN_DRIFT_WINDOW = 1_000


@dataclass(frozen=True, kw_only=True)
class MetricsSettings:
    metrics_port: int | None = None
    """Serve /metrics, /healthz and /readyz on this port."""
    metrics_host: str = "127.0.0.1"
    """The address to serve them on. In a container, give 0.0.0.0."""

    def __post_init__(self) -> None:
        if self.metrics_port is not None and not 0 <= self.metrics_port < 2**16:
            raise UserError(f"--metrics-port is {self.metrics_port}. Give a port up to 65535.")


@dataclass(frozen=True, kw_only=True)
class DriftSettings:
    drift_window: int = MIN_DRIFT_WINDOW
    """How many listings a worker gathers for each measurement of drift."""
    drift_threshold: float = 0.2
    """The distance from the training data, between 0 and 1, that counts as drift."""
    retrain_on_drift: bool = False
    """Send a retraining trigger when drift lasts."""
    drift_lasting_minutes: float = 30
    """How long drift must last to send a trigger."""
    drift_cooldown_minutes: float = 360
    """The least time between two of a worker's triggers."""

    def __post_init__(self) -> None:
        if self.drift_window < MIN_DRIFT_WINDOW:
            raise UserError(
                f"--drift-window is {self.drift_window}, where chance alone looks like drift. "
                f"Give at least {MIN_DRIFT_WINDOW}."
            )
        if not 0 < self.drift_threshold <= 1:
            raise UserError(
                f"--drift-threshold is {self.drift_threshold}. Give a share above 0, up to 1."
            )
