from dataclasses import asdict
from pathlib import Path

from listing_tagger.cli import options


def evaluate(
    file: options.InputFile,
    /,
    *,
    models: options.Models,
    json: options.AsJson = False,
    report: Path | None = None,
    wrong_labels: Path | None = None,
    model_version: options.ModelVersion = None,
    against: str | None = None,
    title_rules: options.TitleRulesFile = None,
    rules: options.RulesFile = None,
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
    against
        A version to compare with on the same rows, or `live`.
    """
    import msgspec

    from listing_tagger import api
    from listing_tagger.catalogues.output import open_output, refuse_to_overwrite
    from listing_tagger.web.report.corrections import corrections_csv

    refuse_to_overwrite(file, report, wrong_labels)
    result = api.evaluate(
        file,
        models,
        model_version=model_version,
        against=against,
        title_rules=title_rules,
        rules=rules,
        **asdict(reading),
    )
    if report:
        with open_output(report) as stream:
            stream.write(result.to_html().encode(errors="replace"))
    if wrong_labels:
        with open_output(wrong_labels) as stream:
            stream.write(corrections_csv(result.likely_wrong_labels).encode())
    print(msgspec.json.format(msgspec.json.encode(result).decode()) if json else result)
