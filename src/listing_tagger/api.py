"""The whole job from Python: train, evaluate and tag. The command line calls these too.

Each function imports its work when it is called, so that tagging loads no training library.
"""

from listing_tagger.serving import tagger


class Tagger(tagger.Tagger):
    """One model version, ready to tag listings and tables. Threads may share it."""
