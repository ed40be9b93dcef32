import io
import time
from types import SimpleNamespace

import pytest
from rich.console import Console

from listing_tagger.demo.traffic import Answer
from listing_tagger.demo.view import View
from listing_tagger.events import CategoryEvent, QualityEvent


def shown(title, path=("Home", "Lamps"), **console_options):
    category = CategoryEvent("1", path, 0.81, path[:1], True, [], "v1")
    quality = QualityEvent("1", 0.97, None, [], None, "v1")
    answers = [Answer(title, category, quality, time.monotonic() + 60, 0.012)]
    console = Console(file=io.StringIO(), color_system=None, _environ={}, **console_options)
    with View(console, SimpleNamespace(answers=answers, answered=1)) as view:
        view.tell(f"Labels for {path[0]} arrive.")
        view.update()
    return console.file.getvalue()


@pytest.mark.parametrize("is_terminal", [True, False])
def test_a_listing_is_shown_with_its_scores_and_the_streams_figures(is_terminal):
    screen = shown("Desk lamp", force_terminal=is_terminal, width=80)
    for fact in ("Desk lamp", "Home > Lamps", "0.81", "0.97", "version v1", "1/s", "12 ms"):
        assert fact in screen
    assert ("\x1b" in screen) == is_terminal


@pytest.mark.parametrize("is_terminal", [True, False])
def test_sellers_text_stays_text(is_terminal):
    screen = shown(
        "[red]A[/b] \x1b]0;x\x07", ("[/i]\x9b2J",), force_terminal=is_terminal, width=150
    )
    assert "[red]A[/b]" in screen
    assert not any(code in screen for code in ("\x1b]", "\x07", "\x9b"))


def test_a_narrow_terminal_shows_the_end_of_a_long_path():
    path = ("Mobiles & Tablets", "Accessories", "Phone Cases")
    assert "> Phone Cases" in shown("Case", path, force_terminal=True, width=80)
