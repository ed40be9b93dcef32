"""The HTTP API behind `serve`."""
