"""What a team would build without listing-tagger. Nothing here imports it."""
