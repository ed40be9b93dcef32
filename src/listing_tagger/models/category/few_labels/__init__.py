"""The category model for a catalogue with few labels, or none."""
