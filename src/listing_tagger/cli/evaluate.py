from pathlib import Path

from listing_tagger.cli import options
from listing_tagger.progress import step


def evaluate(
    file: options.InputFile,
    /,
    *,
    models: options.Models,
    json: options.AsJson = False,
    report: Path | None = None,
    wrong_labels: Path | None = None,
    model_version: options.ModelVersion = None,
    title_rules: options.TitleRulesFile = None,
    reading: options.Reading = options.DEFAULT_READING,
) -> None:
    """Measure a model on labelled rows.

    Rows that it was trained on are scored by their held-out predictions. Example:

    ```
    listing-tagger evaluate labelled.csv --models models --report report.html
    ```

    Parameters
    ----------
    report
        An HTML page to write, with charts, confused categories and likely wrong labels.
    wrong_labels
        A CSV file to write, with the likely wrong labels, for correction.
    """
    import msgspec

    from listing_tagger.catalogues.formats import display_name
    from listing_tagger.catalogues.output import open_output, refuse_to_overwrite
    from listing_tagger.catalogues.reader import read_labels
    from listing_tagger.catalogues.training_set import apply_rules
    from listing_tagger.lifecycle.evaluation import evaluation
    from listing_tagger.lifecycle.store import ModelStore
    from listing_tagger.serving.tagger import Tagger
    from listing_tagger.web.report.corrections import corrections_csv
    from listing_tagger.web.report.page import render_page
    from listing_tagger.web.report.summary import summary

    refuse_to_overwrite(file, report, wrong_labels)
    store, tagger = ModelStore(models), Tagger.load(models, model_version, title_rules)
    version = tagger.version
    rows = apply_rules(list(read_labels(file, reading)), store.load_label_rules(version))
    with step("Measuring"):
        result = evaluation.evaluate(store.load_scored(version), version, rows, tagger.title_rules)
    if report:
        with open_output(report) as stream:
            page = render_page(result, display_name(Path(file.name)))
            stream.write(page.encode(errors="replace"))
    if wrong_labels:
        with open_output(wrong_labels) as stream:
            stream.write(corrections_csv(result.likely_wrong_labels).encode())
    print(msgspec.json.format(msgspec.json.encode(result).decode()) if json else summary(result))
