"""An evaluation as one HTML page that needs nothing else."""

import base64
import hashlib
import html
from collections.abc import Sequence
from pathlib import Path

import jinja2

from listing_tagger.events import path_text
from listing_tagger.lifecycle.comparison import Comparison
from listing_tagger.lifecycle.evaluation.evaluation import Evaluation
from listing_tagger.lifecycle.evaluation.suspects import Suspect
from listing_tagger.serving.rules import RuleScore
from listing_tagger.terminal import aligned
from listing_tagger.web.report import against, corrections, summary

MOST_SUSPECTS = 2_000

_FOLDER = Path(__file__).parent


class Report(Evaluation):
    """An evaluation that shows itself: as text when printed, and as the page in a notebook."""

    source: str = ""
    against: Comparison | None = None
    rules: Sequence[RuleScore] = ()

    def to_html(self) -> str:
        return render_page(self, self.source, self.against, self.rules)

    def __repr__(self) -> str:
        parts = [summary.summary(self)]
        parts += [aligned([("Rules", ""), *map(_rule_line, self.rules)])] if self.rules else []
        parts += [against.summary(self.against)] if self.against else []
        return "\n\n".join(parts)

    def _repr_html_(self) -> str:
        # The frame keeps the page's styles and script apart from the notebook's.
        return (
            f'<iframe title="Evaluation" srcdoc="{html.escape(self.to_html())}" '
            'sandbox="allow-scripts allow-downloads" '
            'style="width:100%;height:720px;border:0"></iframe>'
        )


def render_page(
    evaluation: Evaluation,
    source: str,
    comparison: Comparison | None = None,
    rules: Sequence[RuleScore] = (),
) -> str:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_FOLDER),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"percent": summary.percent, "path": path_text, "number": "{:,}".format}
    script = "".join((_FOLDER / name).read_text("utf-8") for name in ("tables.js", "treemap.js"))
    return templates.get_template("page.html").render(
        evaluation=evaluation,
        source=source,
        comparison=comparison,
        against=against,
        rules=rules,
        caveats=summary.caveats(evaluation),
        sections=summary.sections(evaluation),
        most_suspects=MOST_SUSPECTS,
        script=script,
        # The page's policy lets this one script run and nothing load, whatever a title holds.
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        data={
            "paths": [
                [score.path, score.rows, score.right, score.taken_for, score.taken_for_rows]
                for score in evaluation.paths
            ],
            "suspects": list(map(_suspect, evaluation.likely_wrong_labels[:MOST_SUSPECTS])),
            "csvHeader": corrections.HEADER,
        },
    )


def _rule_line(rule: RuleScore) -> tuple[str, str]:
    figures = {"right": rule.precision, "right by the model alone": rule.model_accuracy}
    shown = [f"{share:.1%} {name}" for name, share in figures.items() if share is not None]
    return f"  {rule.name}", ", ".join([f"{rule.hits:,} hits", *shown])


def _suspect(suspect: Suspect) -> dict[str, object]:
    if isinstance(suspect.given, int):
        quality = "clear" if suspect.field == "clarity" else "concise"
        words = [
            quality if grade else f"not {quality}" for grade in (suspect.given, suspect.suggested)
        ]
    else:
        words = list(map(corrections.label_text, (suspect.given, suspect.suggested)))
    return {
        "title": suspect.row.title,
        "given": words[0],
        "suggested": words[1],
        "confidence": round(suspect.confidence, 4),
        "csvKept": corrections.csv_line(suspect, suspect.given),
        "csvCorrected": corrections.csv_line(suspect, suspect.suggested),
    }
