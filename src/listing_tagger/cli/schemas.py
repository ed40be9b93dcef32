import json
from pathlib import Path


def schemas(folder: Path, /) -> None:
    """Write a JSON Schema for each kind of event.

    For example:

    ```
    listing-tagger schemas schemas
    ```

    Parameters
    ----------
    folder
        Where the files go.
    """
    from listing_tagger.streams.schemas import EVENT_TYPES, json_schema

    folder.mkdir(parents=True, exist_ok=True)
    for name in EVENT_TYPES:
        file = folder / f"{name}.schema.json"
        file.write_text(json.dumps(json_schema(name), indent=2) + "\n")
        print(file)
