from typing import Annotated

from cyclopts import Parameter

from listing_tagger.cli import options
from listing_tagger.errors import UserError

Text = Annotated[str | None, Parameter(allow_leading_hyphen=True)]


def explain(
    file: options.InputFile | None = None,
    /,
    *,
    models: options.Models,
    id: Text = None,
    title: Text = None,
    description: Text = None,
    brand: Text = None,
    seller_category: Text = None,
    price: str | None = None,
    currency: str | None = None,
    why_not: str | None = None,
    json: options.AsJson = False,
    model_version: options.ModelVersion = None,
    title_rules: options.TitleRulesFile = None,
    rules: options.RulesFile = None,
    reading: options.Reading = options.DEFAULT_READING,
) -> None:
    """Say why a listing gets its category.

    Shows the words that decide it, and the most similar training listings. Examples:

    ```
    listing-tagger explain export.csv --id A17 --models models --why-not "Home > Lamps"
    listing-tagger explain --title "Luna" --description "A desk lamp" --models models
    ```

    Parameters
    ----------
    id
        The row to explain: one of the file's, or without a file one of the training rows.
    title
        A title to explain, in place of a row. The next five options fill in its listing.
    why_not
        A path or a category id that you expected, to be told why it lost.
    """
    fields = {
        "title": title,
        "description": description,
        "brand": brand,
        "seller_category": seller_category,
        "price": price,
        "currency": currency,
    }
    if (title is None or file) if id is None else any(fields.values()):
        raise UserError('Give either a row\'s --id, or --title "…" with the rest of a listing.')

    import msgspec

    from listing_tagger.catalogues.reader import read_listings
    from listing_tagger.events import Listing, parse_path
    from listing_tagger.lifecycle.store import ModelStore
    from listing_tagger.serving.explanation import Explainer
    from listing_tagger.serving.tagger import Tagger
    from listing_tagger.web.report.listing import explanation_text, typed_listing

    try:
        expected = parse_path(why_not or "")
    except ValueError as error:
        raise UserError(f"--why-not is no path: the {error}.") from error
    store, tagger = ModelStore(models), Tagger.load(models, model_version, title_rules, rules)
    rows = store.load_rows(tagger.version)
    if id is None:
        listing = typed_listing(fields)
    else:
        reading = reading.remembering(tagger.label_rules.reading)
        source = read_listings(file, reading) if file else rows
        found: list[Listing] = [row for row in source if row.id == id]
        if not found:
            where = file or f"the training rows of version {tagger.version}"
            raise UserError(f"No row of {where} has the id {id!r}. Give the file that has it.")
        listing = found[-1]  # As in training, the later of two rows counts.
    explainer = Explainer(tagger, rows)
    explanation = explainer.explain(listing, expected)
    print(
        msgspec.json.encode(explanation).decode()
        if json
        else explanation_text(listing, explanation)
    )
