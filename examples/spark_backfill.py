"""Tags a folder of Parquet files with Spark, which is the way to backfill from a data lake.

python examples/spark_backfill.py listings/ tagged/ models

It runs Spark on this machine. On a cluster, remove the local settings, install listing-tagger on
every executor, and give a model store that they can all reach, such as s3://bucket/models.
"""

import os
import sys

from pyspark.sql import SparkSession
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema

from listing_tagger import Tagger

source, destination, models = sys.argv[1:]

os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
spark = (
    SparkSession.builder.master("local[*]")
    .config("spark.driver.host", "127.0.0.1")
    .config("spark.driver.bindAddress", "127.0.0.1")
    .config("spark.ui.enabled", "false")
    .getOrCreate()
)
listings = spark.read.parquet(source)

# Tagging no rows gives the output's columns, and shows a missing title before the job starts.
live = Tagger.load(models)
schema = live.tag_frame(to_arrow_schema(listings.schema).empty_table()).schema
# Every task uses this version, even if another goes live while the job runs.
version = live.version


def tag(batches):
    tagger = Tagger.load(models, version)
    for batch in batches:
        yield tagger.tag_frame(batch)


listings.mapInArrow(tag, from_arrow_schema(schema)).write.parquet(destination)
spark.stop()
