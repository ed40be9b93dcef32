"""Catalogue files as people have them: reading any export, and writing tags back beside it."""
