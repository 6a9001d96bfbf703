"""The ``busbar`` command. It hands over to ``bin/busbar``, of which the package carries a copy."""

import importlib.util
import os
import shutil
import sys
from typing import NoReturn

from busbar import _files


def _fail(message: str) -> NoReturn:
    print(f"busbar: {message}", file=sys.stderr)
    sys.exit(2)


def _environment() -> dict[str, str]:
    """Returns the launcher's environment, with what only this Python knows."""
    variables = {"PYSPARK_PYTHON": sys.executable, **os.environ}
    variables["BUSBAR_WHEEL_UCX"] = _files.ucx() or ""
    pyspark = importlib.util.find_spec("pyspark")
    if not variables.get("SPARK_HOME") and pyspark is not None and pyspark.origin is not None:
        variables["SPARK_HOME"] = os.path.dirname(pyspark.origin)
    return variables


def main() -> None:
    if not _files.LAUNCHER.exists():
        _fail("this copy of the package has no commands. Install it with pip.")
    bash = shutil.which("bash")
    if bash is None:
        _fail("the commands need bash, as Spark's own scripts do. Put it on the PATH.")
    os.execve(bash, [bash, str(_files.LAUNCHER), *sys.argv[1:]], _environment())


if __name__ == "__main__":
    main()
