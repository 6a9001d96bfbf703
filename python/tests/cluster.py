"""What the tests and the applications that they start have in common."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

from pyspark.sql import SparkSession

import busbar

TESTS = Path(__file__).resolve().parent
CHECKOUT = TESTS.parent.parent
HAS_GPU = os.path.exists("/dev/nvidiactl")
QUICK_JVM = (
    "-ea -XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m"
    " -XX:+UseSerialGC -XX:MetaspaceSize=256m"
)


def builder(master="local-cluster[2,2,1024]", api="master"):
    made = getattr(SparkSession.builder, api)(master)
    made.config("spark.ui.enabled", "false").config("spark.sql.shuffle.partitions", "4")
    made.config("spark.busbar.collectives.timeout", "60s")
    for role in ("driver", "executor"):
        made.config(f"spark.{role}.defaultJavaOptions", QUICK_JVM)
    return made


def run(*command, **variables):
    """Returns what a command prints, and checks that it succeeds."""
    site = Path(busbar.__file__).parent.parent
    path = os.pathsep.join(filter(None, [str(TESTS), str(site), os.environ.get("PYTHONPATH")]))
    done = subprocess.run(
        [str(word) for word in command],
        env={**os.environ, "PYTHONPATH": path, **variables},
        capture_output=True,
        text=True,
        timeout=600,
        check=False,
    )
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-6000:]
    return done


def run_script(folder, text, *launcher, **variables):
    script = folder / "job.py"
    script.write_text(textwrap.dedent(text))
    return run(*(launcher or [sys.executable]), script, **variables)
