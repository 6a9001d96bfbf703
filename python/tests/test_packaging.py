"""Each way to install the package."""

import json
import os
import re
import shutil
import sys

import pytest

import busbar
from cluster import CHECKOUT, run

DIST = CHECKOUT / "python/dist"


def install(source, folder, **variables):
    options = ["--no-deps", "--no-index", "--no-build-isolation", "--target", folder]
    run(sys.executable, "-m", "pip", "install", *options, source, **variables)
    names = {path.name for path in (folder / "busbar").rglob("*")}
    assert {f"busbar-{busbar.__version__}.jar", "busbar-tools.jar", "py.typed", "NOTICE"} <= names


@pytest.fixture
def path_without_maven(tmp_path):
    (tmp_path / "git").symlink_to(shutil.which("git"))
    return str(tmp_path)


def test_the_version_is_the_jars():
    assert re.search("<version>(.*?)<", (CHECKOUT / "pom.xml").read_text())[1] == busbar.__version__


def test_the_wheels_command_is_the_checkouts_launcher():
    command = (sys.executable, "-m", "busbar")
    assert run(*command, "--version").stdout == f"Busbar {busbar.__version__}\n"
    assert "Usage: busbar compare" in run(*command, "compare", "--help").stdout
    assert "pack-ucx" not in run(*command, "--help").stdout
    with pytest.raises(AssertionError, match="needs a checkout"):
        run(*command, "test")
    with pytest.raises(AssertionError, match="has no bin/spark-submit"):
        run(*command, "doctor", SPARK_HOME=os.devnull)


def test_a_driver_imports_the_package_where_there_is_no_c_library_and_no_fork():
    as_on_windows = """
import ctypes, os, sys
import concurrent.futures.thread, numpy, pyspark.ml.torch.distributor, unittest.mock
sys.platform, ctypes.CDLL = "win32", None
del os.register_at_fork, os.sched_yield
import busbar, busbar.collectives, busbar.ml
try:
    busbar.collectives.empty(1)
except RuntimeError as error:
    print(error)
"""
    assert "need Linux" in run(sys.executable, "-c", as_on_windows).stdout


@pytest.mark.slow
def test_the_sdist_needs_no_maven_and_its_command_works(tmp_path, path_without_maven):
    folder = tmp_path / "site"
    install(DIST / f"busbar-{busbar.__version__}.tar.gz", folder, PATH=path_without_maven)
    command, path = folder / "bin/busbar", str(folder)
    assert run(command, "--version", PYTHONPATH=path).stdout == f"Busbar {busbar.__version__}\n"
    assert "Usage: busbar compare" in run(command, "compare", "--help", PYTHONPATH=path).stdout
    ucx = f"spark.busbar.ucx.home={os.environ['BUSBAR_TEST_UCX']}"
    doctor = run(
        command, "doctor", "--json", "--master", "local[1]", "--conf", ucx, PYTHONPATH=path
    )
    assert len(json.loads(doctor.stdout)["executors"]) == 1


@pytest.mark.slow
def test_a_git_url_builds_the_jar_or_asks_for_maven(tmp_path, path_without_maven):
    url = f"git+{CHECKOUT.as_uri()}#subdirectory=python"
    with pytest.raises(AssertionError, match="needs Maven"):
        install(url, tmp_path / "site", PATH=path_without_maven)
    install(url, tmp_path / "site")
