import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

EXAMPLE = Path(__file__).parents[2] / "examples" / "spark_backfill.py"


@pytest.mark.slow
def test_spark_gives_a_parquet_folder_the_tags_that_python_does(
    sample_labels, sample_store, tagger, tmp_path
):
    pytest.importorskip("pyspark")
    rows = [{"id": row.id, "title": row.title, "price": row.price} for row in sample_labels[:200]]
    table = pa.Table.from_pylist([*rows, {"id": "untitled", "title": None, "price": None}])
    (tmp_path / "in").mkdir()
    pq.write_table(table[:100], tmp_path / "in" / "part-0.parquet")
    pq.write_table(table[100:], tmp_path / "in" / "part-1.parquet")

    subprocess.run([sys.executable, EXAMPLE, "in", "out", sample_store], cwd=tmp_path, check=True)

    written, expected = (
        tags.drop_columns("tagged_error").sort_by("id").to_pylist()
        for tags in (pq.read_table(tmp_path / "out"), tagger.tag_frame(table))
    )
    assert written == expected
    assert sum(bool(row["tagged_category"]) for row in written) == 200
