"""Generates programs of pandas operators, Arrow operators and pandas-on-Spark from seeds.

A program is Python source, so that a failure can print it. Every DataFrame in it has the columns
of SCHEMA, and the same rows in every run. The generator of the JVM's operators is in
integration-tests.
"""

import random
from dataclasses import dataclass

import pandas as pd
import pyspark
from pyspark.sql import Window
from pyspark.sql import functions as F

SCHEMA = "k long, j long, v long"
TABLES = {"small": 40, "medium": 300, "large": 1500}

PREDICATES = ["k % 3 = 0", "j < 150", "v > 0", "k BETWEEN 4 AND 250"]

JOINS = [
    "{df}.join({other}.select('k'), 'k', 'semi')",
    "{df}.join({other}.select('j'), 'j', 'anti')",
    "{df}.drop('v').join({other}.drop('j'), 'k')",
    "{df}.drop('k').join(F.broadcast({other}.drop('v')), 'j')",
    "{df}.drop('j').join({other}.drop('v'), 'k', 'left').fillna(0)",
]

# None of these depends on the order of its rows.
OPERATORS = [
    "{df}.groupBy('k').applyInPandas(count_rows, SCHEMA)",
    "{df}.groupBy('j').applyInPandas(count_rows, SCHEMA)",
    "{df}.groupBy('k').cogroup({other}.groupBy('k')).applyInPandas(count_matches, SCHEMA)",
    "{df}.mapInPandas(shift_keys, SCHEMA)",
    "{df}.repartition(3).mapInArrow(lambda batches: batches, SCHEMA)",
    "{df}.withColumn('k', F.pandas_udf(halve, 'long')('k'))",
    "{df}.withColumn('j', F.udf(lambda j: j // 2, 'long', useArrow=True)('j'))",
    "{df}.where(F.pandas_udf(halve, 'long')('j') % 2 == 0)",
    "{df}.groupBy('k', 'j').agg(F.pandas_udf(total, 'long')('v').alias('v'))",
    "{df}.withColumn('v', F.pandas_udf(total, 'long')('v').over(Window.partitionBy('k')))",
    "{df}.pandas_api().groupby('k', as_index=False).max().to_spark()",
    "{df}.pandas_api().merge({other}.select('k').pandas_api(), on='k').to_spark()",
    "{df}.pandas_api().sort_values(['j', 'k', 'v']).head(200).to_spark()",
    "{df}.pandas_api().drop_duplicates().to_spark()",
    (
        "ps.merge_asof({df}.drop('v').pandas_api(), {other}.groupBy('k', 'j')"
        ".agg(F.max('v').alias('v')).pandas_api(), on='j', by='k').to_spark().fillna(0)"
    ),
]
if pyspark.__version__ >= "4":
    OPERATORS.append("{df}.groupBy('k').applyInArrow(lambda table: table, SCHEMA)")

# These show the order of the keys, which a merge join sorts in each partition.
ORDERED_OPERATORS = [
    "{df}.mapInPandas(number_rows, SCHEMA)",
    "{df}.select('k').pandas_api().reset_index().to_spark().selectExpr('k', 'k j', 'index v')",
    (
        "{df}.select('k').pandas_api().sample(frac=0.5, random_state=1).to_spark()"
        ".selectExpr('k', 'k j', 'k v')"
    ),
]


def count_rows(group):
    return group.assign(v=len(group))


def count_matches(left, right):
    return left.assign(v=len(right))


def shift_keys(batches):
    for batch in batches:
        yield batch.assign(k=batch.k + 1)


def number_rows(batches):
    first = 0
    for batch in batches:
        yield batch.assign(j=batch.k, v=range(first, first + len(batch)))
        first += len(batch)


def halve(values: pd.Series) -> pd.Series:
    return values // 2


def total(values: pd.Series) -> int:
    return int(values.sum())


@dataclass
class Program:
    settings: dict
    lines: list

    def __str__(self):
        return "\n".join([f"# {self.settings}", *self.lines])

    def evaluate(self, tables):
        """Returns the DataFrame that the program ends with."""
        import pyspark.pandas as ps  # It needs a session's environment.

        names = {**globals(), **tables, "F": F, "Window": Window, "ps": ps}
        exec("\n".join(self.lines), names)  # noqa: S102
        return names["df"]


def write_tables(spark, folder):
    """Returns the tables that programs read, by name."""
    tables = {}
    for name, rows in TABLES.items():
        key = f"pmod(xxhash64(id, {rows}), {min(700, rows + 20)})"
        table = spark.range(0, rows, 1, 2).selectExpr(
            f"{key} k", f"{key} + id % 2 j", "id % 7 - 3 v"
        )
        table.write.parquet(str(folder / name))
        tables[name] = spark.read.schema(SCHEMA).parquet(str(folder / name))
    return tables


def generate(seed):
    """Returns a program that has a join, and a Python operator below it, above it or both."""
    choose = random.Random(seed).choice
    lines = [f"df = {choose(list(TABLES))}"]

    def add(template):
        # Without new names for its columns, Spark cannot tell a table from itself in a cogroup.
        other = f"{choose(list(TABLES))}.where({choose(PREDICATES)!r}).toDF('k', 'j', 'v')"
        lines.append(f"df = {template.format(df='df', other=other)}.select('k', 'j', 'v')")

    shows_order = choose([False, False, True])
    steps = [[JOINS, OPERATORS], [OPERATORS, JOINS], [JOINS, OPERATORS, JOINS]]
    if shows_order:
        add("{df}.drop('v').join({other}.drop('j'), 'k')")
        add(choose(ORDERED_OPERATORS))
    else:
        for templates in choose(steps):
            add(choose(templates))
    # Where a join may be broadcast, stock's order depends on which side finishes first.
    thresholds = ["-1"] if shows_order else ["-1", "-1", "10m"]
    settings = {
        "spark.busbar.sql.filters.waitThreshold": "0",
        "spark.sql.adaptive.enabled": choose(["true", "true", "false"]),
        "spark.sql.adaptive.coalescePartitions.enabled": choose(["true", "false"]),
        "spark.sql.ansi.enabled": "false",  # Before 4.1, pandas-on-Spark needs this.
        "spark.sql.autoBroadcastJoinThreshold": choose(thresholds),
        "spark.sql.execution.arrow.maxRecordsPerBatch": choose(["50", "10000"]),
        "spark.sql.execution.arrow.pyspark.enabled": choose(["true", "false"]),
        "spark.sql.shuffle.partitions": choose(["1", "2", "3"]),
    }
    if choose([True, True, True, False]):
        # The rules leave a join alone if its rows are collected as they are.
        lines.append("df = df.orderBy('k', 'j', 'v')")
    return Program(settings, lines)
