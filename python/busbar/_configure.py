"""Switches Busbar on in a session that a builder is about to start."""

from __future__ import annotations

import os
import re
import warnings
from pathlib import Path
from typing import Any, TypeVar

from busbar import _files

Builder = TypeVar("Builder")

_PLUGIN = "io.busbar.BusbarPlugin"
_MANAGER = "io.busbar.shuffle.BusbarShuffleManager"
_STOCK_MANAGERS = ("sort", "tungsten-sort", "org.apache.spark.shuffle.sort.SortShuffleManager")
_EXECUTOR_PATH = "spark.executor.extraClassPath"
_BUSBARS_JAR = re.compile(r"(^|[/,:])\s*busbar-\d[^/,:]*\.jar")
_ONE_HOST = re.compile(r"local|spark://(localhost|127\.[\d.]+):")


def configure(builder: Builder) -> Builder:
    """Makes ``builder.getOrCreate()`` start Spark with Busbar on, and returns the builder.

    Busbar's plugin and jar are added to yours, wherever and whenever you set those. If Spark runs
    already, or elsewhere, a warning says what cannot change now.
    """
    target: Any = builder
    if hasattr(target, "createDataFrame"):
        _adopt(target)
        return builder
    if not hasattr(target, "getOrCreate") or not hasattr(target, "_options"):
        raise TypeError(f"Pass SparkSession.builder to configure, not a {type(builder).__name__}.")

    def get_or_create() -> Any:
        own = dict(target._options)
        try:
            if _starts_spark(own):
                target._options.update(_settings(own))
            session = type(target).getOrCreate(target)
        finally:
            target._options = own
        _adopt(session)
        return session

    target.getOrCreate = get_or_create
    return builder


def _remote(options: dict[str, Any]) -> str:
    return str(options.get("spark.remote", os.environ.get("SPARK_REMOTE", "")))


def _starts_spark(options: dict[str, Any]) -> bool:
    import pyspark

    return (
        not _remote(options).startswith("sc://")
        and hasattr(pyspark, "SparkContext")
        and pyspark.SparkContext._active_spark_context is None
    )


def _settings(options: dict[str, Any]) -> dict[str, str]:
    """Starts the driver's JVM, and returns the settings that differ with Busbar."""
    import pyspark

    jvm = _launch(options)
    # Only now are the defaults and spark-submit's options known.
    conf = {**dict(pyspark.SparkConf().getAll()), **options}
    added: dict[str, str] = {}

    def add(key: str, item: str, separator: str = ",") -> None:
        items = [each.strip() for each in str(conf.get(key) or "").split(separator)]
        added[key] = separator.join(dict.fromkeys(filter(None, [*items, item])))

    lists = ("spark.jars", "spark.yarn.dist.jars", _EXECUTOR_PATH)
    on_executors = bool(_BUSBARS_JAR.search(conf.get(_EXECUTOR_PATH) or ""))
    jar = _files.jar()
    if not any(_BUSBARS_JAR.search(conf.get(key) or "") for key in lists):
        jar = _files.require_jar()
        add("spark.jars", jar.as_uri())
    if jar is not None:
        _load(jvm, jar)

    if not _has_plugin(conf):
        # A local Connect server replaces spark.plugins by its own.
        add("spark.plugins.defaultList" if _serves_connect(options) else "spark.plugins", _PLUGIN)

    master = _remote(options) or conf.get("spark.master", "local")
    to_yarn = master == "yarn" and conf.get("spark.submit.deployMode") != "cluster"
    manager = (conf.get("spark.shuffle.manager") or "sort").strip()
    if manager.lower() not in (stock.lower() for stock in _STOCK_MANAGERS):
        pass  # The user's own stays.
    elif not pyspark.__version__.startswith("3.") or on_executors:
        added["spark.shuffle.manager"] = _MANAGER
    elif jar is not None and (to_yarn or _ONE_HOST.match(master)):
        # Spark 3.5's executors make their shuffle manager before they fetch spark.jars.
        add(_EXECUTOR_PATH, jar.name if to_yarn else str(jar), os.pathsep)
        if to_yarn:
            add("spark.yarn.dist.jars", jar.as_uri())
        added["spark.shuffle.manager"] = _MANAGER

    ucx = _files.ucx()
    if ucx and "spark.busbar.ucx.home" not in conf:
        added["spark.busbar.ucx.home"] = ucx
    return added


def _serves_connect(options: dict[str, Any]) -> bool:
    mode = options.get("spark.api.mode", os.environ.get("SPARK_API_MODE", ""))
    return bool(_remote(options)) or mode.lower() == "connect"


def _has_plugin(conf: dict[str, Any]) -> bool:
    return any(_PLUGIN in (conf.get(f"spark.plugins{end}") or "") for end in ("", ".defaultList"))


def _launch(options: dict[str, Any]) -> Any:
    """Returns the driver's JVM, which it starts as PySpark would unless that has been done."""
    from pyspark import SparkConf, SparkContext

    conf = SparkConf()
    for key, value in options.items():
        if key not in ("spark.remote", "spark.api.mode"):
            conf.set(key, value)
    # With this variable, spark-submit would start a client in place of a driver.
    hidden = {key: os.environ.pop(key) for key in ["SPARK_REMOTE"] if key in os.environ}
    try:
        SparkContext._ensure_initialized(conf=conf)
    finally:
        os.environ.update(hidden)
    return SparkContext._jvm


def _load(jvm: Any, jar: Path) -> None:
    """Adds a jar to the loader in which spark-submit puts those of --jars."""
    loader = jvm.Thread.currentThread().getContextClassLoader()
    loader.addURL(jvm.java.net.URL(jar.as_uri()))


def _adopt(session: Any) -> None:
    """Ships this package to a session's executors, and warns of what of Busbar is off."""
    if getattr(session, "_has_busbar", False):
        return
    session._has_busbar = True
    classic = not type(session).__module__.startswith("pyspark.sql.connect")
    jar = _files.jar()
    if jar is not None and not classic:
        session.addArtifacts(str(jar), pyfile=True)
    elif jar is not None and jar.name not in session.sparkContext._python_includes:
        session.sparkContext.addPyFile(str(jar))

    keys = ("spark.plugins", "spark.plugins.defaultList", "spark.shuffle.manager")
    conf = {key: session.conf.get(key, None) for key in keys}
    manager = (conf["spark.shuffle.manager"] or "sort").strip()
    if not _has_plugin(conf):
        fix = "Call spark.stop(), and configure a new builder" if classic else "Restart the server"
        warnings.warn(
            "Busbar is off: Spark was running already, and spark.plugins, spark.shuffle.manager "
            f"and spark.jars cannot change now. {fix}"
            + ("." if classic else f" with Busbar's jar, {_PLUGIN} and {_MANAGER}."),
            stacklevel=3,
        )
    elif manager != _MANAGER:
        warnings.warn(
            f"Busbar's shuffle is off, since spark.shuffle.manager is {manager}, and cannot change "
            f"now. Start Spark without another manager; on Spark 3.5, also put Busbar's jar on "
            f"every host, and in {_EXECUTOR_PATH}.",
            stacklevel=3,
        )
