"""The ``busbar`` command."""

import os
import shutil
import sys
from typing import NoReturn

import busbar
from busbar import _files

USAGE = """Usage: busbar COMMAND [ARGS]

  doctor OPTS      check a cluster, given spark-submit's options, and say what to fix
  advise LOG...    rank the applications in Spark's event logs by what Busbar could save
  compare -- ARGS  run your job several times, without and with Busbar, and compare them

All take --help, --version and --json. They use SPARK_HOME, or else the installed PySpark."""


def _fail(message: str) -> NoReturn:
    print(f"busbar: {message}", file=sys.stderr)
    sys.exit(2)


def _spark_home() -> str:
    if os.environ.get("SPARK_HOME"):
        return os.environ["SPARK_HOME"]
    try:
        import pyspark
    except ImportError:
        _fail("set SPARK_HOME to your Spark, or run: pip install pyspark")
    return os.path.dirname(pyspark.__file__)


def main() -> None:
    command = sys.argv[1] if len(sys.argv) > 1 else "--help"
    if command in ("-h", "--help", "help"):
        print(USAGE)
        return
    if command in ("-V", "--version"):
        print(f"Busbar {busbar.__version__}")
        return
    if command not in ("doctor", "advise", "compare"):
        _fail(f"there is no command {command!r}.\n{USAGE}")
    if not _files.TOOLS_JAR.exists():
        _fail("this copy of the package has no commands. Install it with pip.")

    java_home = os.environ.get("JAVA_HOME")
    java = shutil.which(os.path.join(java_home, "bin", "java") if java_home else "java")
    if java is None:
        _fail("Java 17 or later is needed. Put it on the PATH, or correct JAVA_HOME.")
    spark_home = _spark_home()
    if not os.path.isfile(os.path.join(spark_home, "bin", "spark-submit")):
        _fail(f"Spark's home is {spark_home!r}, which has no bin/spark-submit. Set SPARK_HOME.")
    properties = {
        "command": "busbar",
        "home": _files.HOME,
        "jar": _files.require_jar(),
        "ucx": _files.ucx() or "",
        "version": busbar.__version__,
    }
    options = [f"-Dbusbar.{name}={value}" for name, value in properties.items()]
    os.execve(
        java,
        [java, "-Xmx256m", "-cp", str(_files.TOOLS_JAR), *options, "io.busbar.tools.Main"]
        + sys.argv[1:],
        {"PYSPARK_PYTHON": sys.executable, **os.environ, "SPARK_HOME": spark_home},
    )


if __name__ == "__main__":
    main()
