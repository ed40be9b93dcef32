"""The category ensemble."""
