"""What a title says and how it is written, as numbers."""
