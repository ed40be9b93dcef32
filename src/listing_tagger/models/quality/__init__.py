"""The title-quality ensemble, and advice on titles."""
