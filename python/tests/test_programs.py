"""Generated programs of pandas and Arrow operators give stock's rows.

BUSBAR_TEST_SEED=N runs just that program.
"""

import os

import pytest
from pyspark import cloudpickle

import programs


@pytest.fixture(scope="module")
def tables(spark, tmp_path_factory):
    cloudpickle.register_pickle_by_value(programs)
    return programs.write_tables(spark, tmp_path_factory.mktemp("tables"))


def run(spark, tables, program, rules):
    """Returns a program's rows in order, and its final plan."""
    settings = {**program.settings, "spark.busbar.sql.enabled": str(rules)}
    before = {key: spark.conf.get(key, None) for key in settings}
    try:
        for key, value in settings.items():
            spark.conf.set(key, value)
        result = program.evaluate(tables)
        if settings["spark.sql.execution.arrow.pyspark.enabled"] == "true":
            rows = result.toPandas().itertuples(index=False)
        else:
            rows = result.collect()
        return sorted(map(tuple, rows)), result._jdf.queryExecution().executedPlan().toString()
    except Exception as error:
        raise AssertionError(f"With the rules {rules}, this fails:\n{program}") from error
    finally:
        for key, value in before.items():
            if value is None:
                spark.conf.unset(key)
            else:
                spark.conf.set(key, value)


def compare(spark, tables, seed):
    """Returns whether the program had rows, and a plan that the rules changed."""
    program = programs.generate(seed)
    expected, stock_plan = run(spark, tables, program, rules=False)
    actual, plan = run(spark, tables, program, rules=True)
    assert "Busbar" not in stock_plan
    assert actual == expected, f"Seed {seed}:\n{program}\n{plan}"
    return bool(actual) and "Busbar" in plan


@pytest.mark.parametrize("seeds", [range(6), pytest.param(range(6, 300), marks=pytest.mark.slow)])
def test_generated_programs_give_stocks_rows(spark, tables, seeds):
    if "BUSBAR_TEST_SEED" in os.environ:
        compare(spark, tables, int(os.environ["BUSBAR_TEST_SEED"]))
    else:
        changed = [compare(spark, tables, seed) for seed in seeds]
        assert any(changed)
