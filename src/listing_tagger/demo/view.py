"""The demo on a terminal, or as plain lines where there is none."""

import itertools
import statistics
import time
from collections import deque
from typing import Self

from rich import box
from rich.console import Console, Group
from rich.live import Live
from rich.table import Column, Table
from rich.text import Text

from listing_tagger.demo.traffic import Answer, Traffic
from listing_tagger.events import path_text
from listing_tagger.terminal import printable

# Slow enough to read. The table shows a sample of the stream.
SECONDS_A_ROW = 0.4
SECONDS_A_PLAIN_ROW = 2.0
_WIDE = 120
_LINES_AROUND_ROWS = 7


class View:
    def __init__(self, console: Console, traffic: Traffic) -> None:
        self._console = console
        self._traffic = traffic
        self._live = Live(console=console, auto_refresh=False)
        self._story: list[Text] = []
        self._rows: deque[Answer] = deque(maxlen=20)
        self._next_row_at = 0.0

    def __enter__(self) -> Self:
        if self._console.is_interactive:
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._live.stop()

    def tell(self, sentence: str) -> None:
        self._story.append(Text(printable(sentence)))
        if self._console.is_interactive:
            self._live.update(self._screen(), refresh=True)
        else:
            self._console.print(self._story[-1], soft_wrap=True)

    def update(self) -> None:
        answers = self._traffic.answers
        if not answers or time.monotonic() < self._next_row_at:
            return
        if self._console.is_interactive:
            if not self._rows or self._rows[-1] is not answers[-1]:
                self._rows.append(answers[-1])
            self._live.update(self._screen(), refresh=True)
            self._next_row_at = time.monotonic() + SECONDS_A_ROW
        else:
            line = Text("  ").join([self._figures(), *_cells(answers[-1])])
            self._console.print(line, soft_wrap=True)
            self._next_row_at = time.monotonic() + SECONDS_A_PLAIN_ROW

    def _screen(self) -> Group:
        story = Group(*(Text(line.plain, "dim") for line in self._story[:-1]), *self._story[-1:])
        room = self._console.height - len(self._console.render_lines(story)) - _LINES_AROUND_ROWS
        path_width = self._console.width // 3
        columns = [
            Column("Title", ratio=1, no_wrap=True),
            Column("Category", width=path_width, no_wrap=True),
            Column("Conf.", width=5, justify="right"),
            Column("Clear", width=5, justify="right"),
            Column("Concise", width=7, justify="right"),
            Column("Issue", width=18, no_wrap=True),
        ][: None if self._console.width >= _WIDE else -1]
        table = Table(*columns, box=box.SIMPLE_HEAD, expand=True, collapse_padding=True)
        for answer in list(self._rows)[-max(room, 1) :]:
            title, path, *rest = _cells(answer)[: len(columns)]
            if len(path) > path_width:
                path = Text("…") + path[1 - path_width :]  # Its end says the most.
            table.add_row(title, path, *rest)
        return Group(Text(), self._figures(), table, story)

    def _figures(self) -> Text:
        answers, second_ago = self._traffic.answers, time.monotonic() - 1
        recent = list(itertools.takewhile(lambda a: a.at > second_ago, reversed(answers)))
        latency = f"{1_000 * statistics.median(a.latency for a in recent):,.0f}" if recent else "-"
        return Text.assemble(
            "version ",
            (answers[-1].category.model_version if answers else "-", "bold cyan"),
            "  tagged ",
            (f"{self._traffic.answered:,}", "bold"),
            "  rate ",
            (f"{len(recent):,}/s", "bold"),
            "  latency ",
            (f"{latency} ms", "bold"),
        )


def _cells(answer: Answer) -> list[Text]:
    """The part of a path that needs review is yellow."""
    category, quality = answer.category, answer.quality
    path = Text(printable(path_text(category.path)) or "no known words")
    path.stylize("yellow")
    path.stylize("green", 0, len(printable(path_text(category.accepted_path))))
    return [
        Text(printable(answer.title)),
        path,
        *map(_score, (category.confidence, quality.clarity, quality.conciseness)),
        Text(quality.issues[0].code.replace("_", " ") if quality.issues else "", "dim"),
    ]


def _score(probability: float | None) -> Text:
    if probability is None:
        return Text("-", "dim")
    return Text(f"{probability:.2f}", "red" if probability < 0.5 else "")
