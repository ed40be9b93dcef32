"""The sidecar that turns label events into new versions."""
