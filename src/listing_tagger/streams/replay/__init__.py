"""Bounded backfills: tagging a stretch of the listings topic again."""
