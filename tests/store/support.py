import fsspec

from listing_tagger.lifecycle.gate import Verdict
from listing_tagger.lifecycle.store import Lineage
from listing_tagger.lifecycle.store.spans import Span


def overwrite(store, file, edit):
    """Changes a stored file behind the store's back. `edit` may return None to delete it."""
    files, path = fsspec.url_to_fs(f"{store.location}/{file}")
    content = edit(files.cat_file(path))
    files.rm_file(path)
    if content is not None:
        files.pipe_file(path, content)


def flip_last_bit(content):
    return content[:-1] + bytes([content[-1] ^ 1])


def publish_version(store, trained, labels=0, origin=None):
    """Saves and promotes; with `labels`, as if retrained on the first so many label events."""
    retrained = ()
    if labels:
        lineage = Lineage(store.require_live(), origin, [Span("log", 0, labels)])
        retrained = lineage, Verdict([], {})
    version = store.save(trained, *retrained)
    store.promote(version)
    return version
