"""The Python examples of the docs, run as a reader would run them."""

import re
import runpy
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def run_examples(page):
    names = {}
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    for block in blocks:
        exec(compile(block, page, "exec"), names)
    return names


def test_the_examples_do_what_the_docs_say(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["sample"])
    runpy.run_module("listing_tagger.catalogues.sample", run_name="__main__")
    Path("export.csv").write_text(capsys.readouterr().out, "utf-8")

    names = run_examples("docs/python.md")
    assert names["scores"].rows_in_training == 0
    assert names["scores"].category.top_1 > 0.8 and names["accuracy"] > 0.7
    assert names["tagged"].index.equals(names["new_frame"].index)
    assert [result.id for result in names["results"]] == ["A17", "18"]
    assert run_examples("README.md")["result"].category.path[-1] == "Mice"
