# shellcheck shell=bash
# Builds the jars, and installs what Busbar's commands need under .deps. Needs BUSBAR_HOME.

# A release archive has no sources, and its jars are built.
is_checkout() {
  [[ -f $BUSBAR_HOME/pom.xml ]]
}

pom_value() {
  sed -n "s:.*<$1>\(.*\)</$1>.*:\1:p" "$POM" | head -n 1
}

if is_checkout; then
  POM=$BUSBAR_HOME/pom.xml
  VERSION=$(pom_value version)
  JAR=$BUSBAR_HOME/dist/target/busbar-$VERSION.jar
  TOOLS_JAR=$BUSBAR_HOME/tools/target/busbar-tools.jar
  BENCH_JAR=$BUSBAR_HOME/benchmarks/target/busbar-benchmarks.jar
else
  POM=$BUSBAR_HOME/lib/versions.xml
  VERSION=$(pom_value version)
  JAR=$BUSBAR_HOME/busbar-$VERSION.jar
  TOOLS_JAR=$BUSBAR_HOME/lib/busbar-tools.jar
  BENCH_JAR=$BUSBAR_HOME/lib/busbar-benchmarks.jar
fi
DEPS=$BUSBAR_HOME/.deps
SPARK_VERSION=$(pom_value spark.version)
UCX_VERSION=1.22.0
PYTHON=python=3.12 # mypy must be able to parse the packages beside PySpark.
GET_MICROMAMBA="install micromamba (https://mamba.readthedocs.io)"

note() {
  echo "busbar: $*" >&2
}

fail() {
  note "$*"
  exit 2
}

java_command() {
  echo "${JAVA_HOME:+$JAVA_HOME/bin/}java"
}

maven() {
  command -v mvn >/dev/null || fail "Maven is needed to build. Install it, and Java 17 or later."
  (cd "$BUSBAR_HOME" && mvn --batch-mode --no-transfer-progress "$@")
}

# Runs a command, and shows its output only if it fails.
quietly() {
  local output
  output=$("$@" 2>&1) || {
    echo "$output" >&2
    return 1
  }
}

build_jars() {
  local jar
  if ! is_checkout || { [[ -f $JAR && -f $TOOLS_JAR ]] && ! command -v mvn >/dev/null; }; then
    return # They were built elsewhere.
  fi
  for jar in "$JAR" "$TOOLS_JAR" "$BENCH_JAR"; do
    if [[ ! -f $jar || -n $(find "$BUSBAR_HOME"/{pom.xml,*/pom.xml,*/src/main,python/busbar} -type f -newer "$jar" -print -quit) ]]; then
      note "building the jar"
      quietly maven -DskipTests -pl dist,benchmarks -am package || fail "the build failed."
      touch "$JAR" "$TOOLS_JAR" "$BENCH_JAR"
      return
    fi
  done
}

# Installs conda-forge's packages in .deps/NAME. A failed install leaves nothing.
conda_install() {
  local name=$1
  shift
  note "installing $* in .deps/$name"
  mkdir -p "$DEPS"
  quietly micromamba create --yes --prefix "$DEPS/$name" --override-channels --channel conda-forge "$@" || {
    rm -rf "${DEPS:?}/$name"
    return 1
  }
}

# Prints the prefix of Busbar's own UCX, or nothing.
ucx_home() {
  if [[ -e $DEPS/ucx/lib/libucp.so.0 ]]; then echo "$DEPS/ucx"; fi
}

system_has_ucx() {
  local minor
  minor=$(ucx_info -v 2>/dev/null | sed -n 's/^# Library version: 1\.\([0-9]*\).*/\1/p')
  ((${minor:-0} >= 18)) && [[ $(PATH=$PATH:/sbin ldconfig -p 2>/dev/null) == *libucp.so.0* ]]
}

# Busbar runs without UCX, so this never fails.
install_ucx() {
  if [[ -n $(ucx_home) ]] || system_has_ucx; then
    return
  elif [[ $(uname -sm) != "Linux x86_64" ]]; then
    note "using Netty: UCX's Java binding is for Linux on x86-64 only."
  elif ! command -v micromamba >/dev/null; then
    note "using Netty. For the fast path, $GET_MICROMAMBA and run bin/busbar setup."
  else
    conda_install ucx "ucx=$UCX_VERSION" || note "using Netty: UCX could not be installed. Run bin/busbar setup to try again."
  fi
}

install_shellcheck() {
  PATH=$PATH:$DEPS/shellcheck/bin
  command -v shellcheck >/dev/null || conda_install shellcheck shellcheck ||
    fail "the linters need shellcheck. Install it, or $GET_MICROMAMBA."
}

install_python_linters() {
  PATH=$PATH:$DEPS/python-linters/bin
  [[ -x $DEPS/python-linters/bin/mypy ]] || conda_install python-linters "$PYTHON" ruff mypy ||
    fail "the linters need ruff and mypy; $GET_MICROMAMBA."
}

# Prints the prefix of Open MPI if it has the benchmark's driver, or nothing.
mpi_home() {
  if [[ -x $DEPS/openmpi/bin/busbar-collectives ]]; then echo "$DEPS/openmpi"; fi
}

# The benchmark runs without its peer, so this never fails.
install_mpi() {
  local home=$DEPS/openmpi source=$BUSBAR_HOME/benchmarks/src/main/mpi/collectives.c
  if [[ $home/bin/busbar-collectives -nt $source ]]; then
    return
  elif ! command -v micromamba >/dev/null || ! command -v cc >/dev/null; then
    note "Open MPI is left out. To compare with it, install a C compiler, and $GET_MICROMAMBA."
  elif ! { [[ -x $home/bin/mpirun ]] || conda_install openmpi openmpi=5.0.11; } ||
    ! quietly cc -O2 -I"$home/include" "$source" -L"$home/lib" -Wl,-rpath,"$home/lib" -lmpi \
      -o "$home/bin/busbar-collectives"; then
    note "Open MPI is left out: it could not be installed."
  fi
}

# Takes a peer's name, and its group, artifact and version. A benchmark runs without its peer, so this
# never fails.
install_peer() {
  local jar=$DEPS/${1,,}.jar
  [[ -e $jar ]] && return
  note "installing $1 in .deps/${1,,}.jar"
  if (quietly maven -N dependency:copy "-Dartifact=$2:$3:$4" "-DoutputDirectory=$DEPS" -Dmdep.stripVersion); then
    mv "$DEPS/$3.jar" "$jar"
  else
    note "$1 is left out: it could not be installed."
  fi
}

install_comet() { install_peer Comet org.apache.datafusion comet-spark-spark4.1_2.13 1.2.0; }

install_xgboost() { install_peer XGBoost ml.dmlc xgboost4j_2.12 "$(pom_value xgboost.version)"; }

# TPC-DS's queries are in the jar of Spark SQL's tests.
install_tpcds() {
  [[ -e $DEPS/spark-sql-tests.jar ]] && return
  quietly maven -N dependency:copy "-Dartifact=org.apache.spark:spark-sql_2.13:$SPARK_VERSION:jar:tests" \
    "-DoutputDirectory=$DEPS" -Dmdep.stripVersion || fail "TPC-DS's queries could not be installed."
  mv "$DEPS/spark-sql_2.13-tests.jar" "$DEPS/spark-sql-tests.jar"
}

# YARN's daemons, of the Hadoop that PySpark's distribution has, and what they need beside it.
install_yarn() {
  local artifact
  [[ -e $DEPS/yarn/complete ]] && return
  for artifact in org.apache.hadoop:hadoop-client-minicluster:3.4.2 javax.xml.bind:jaxb-api:2.3.1 \
    javax.activation:activation:1.1.1 org.bouncycastle:bc{prov,pkix,util}-jdk18on:1.78.1; do
    quietly maven -N dependency:copy "-Dartifact=$artifact" "-DoutputDirectory=$DEPS/yarn" ||
      fail "YARN could not be installed."
  done
  touch "$DEPS/yarn/complete"
}

# Makes .deps/spark-VERSION, a Spark home of Maven's jars. RELEASE is written last.
install_spark() {
  local home=$DEPS/spark-$1 scala=2.13
  if [[ $1 == 3.* ]]; then scala=2.12; fi
  if [[ ! -e $home/RELEASE ]]; then
    note "installing Spark $1 in .deps/spark-$1"
    quietly maven -f bin/lib/spark-jars.xml "-Dspark.version=$1" "-Dscala.binary.version=$scala" \
      "-DoutputDirectory=$home/jars" dependency:copy-dependencies || fail "Spark $1 could not be installed."
    mkdir -p "$home/bin"
    cp "$BUSBAR_HOME"/bin/lib/spark-{class,submit} "$home/bin"
    touch "$home/RELEASE"
  fi
}

# Puts the runners of JUnit and ScalaTest, and what the tests use, in .deps/test-libraries.
install_test_libraries() {
  [[ -e $DEPS/test-libraries/complete ]] && return
  quietly maven -f bin/lib/test-libraries.xml "-DoutputDirectory=$DEPS/test-libraries" \
    -DexcludeGroupIds=org.scala-lang,org.junit.jupiter dependency:copy-dependencies ||
    fail "the libraries of the tests could not be installed."
  touch "$DEPS/test-libraries/complete"
}

# Puts Derby, Delta and Iceberg, which generated programs read, in .deps/data-sources.
install_data_sources() {
  [[ -e $DEPS/data-sources/complete ]] && return
  quietly maven -f bin/lib/data-sources.xml "-DoutputDirectory=$DEPS/data-sources" \
    -DincludeGroupIds=org.apache.derby,io.delta,io.unitycatalog,org.apache.iceberg dependency:copy-dependencies ||
    fail "the data sources of the tests could not be installed."
  touch "$DEPS/data-sources/complete"
}

# Prints the class path on which the unit tests run against the built jar, without Maven.
test_class_path() {
  local IFS=: classes=("$BUSBAR_HOME"/{gpu-memory,transport,shuffle-manager,collectives,ml}/target/test-classes)
  echo "$JAR:${classes[*]}:$DEPS/test-libraries/*:${SPARK_HOME:-$DEPS/spark-$SPARK_VERSION}/jars/*"
}

# Runs ScalaTest's suites without Maven. Takes options of the JVM, and "-s SUITE" for each.
run_suites() {
  local options=()
  while [[ $1 == -D* ]]; do
    options+=("$1")
    shift
  done
  SPARK_LOCAL_IP=127.0.0.1 "$(java_command)" -Xmx1g \
    -cp "$(test_class_path):$BENCH_JAR:$DEPS/cudf.jar:$BUSBAR_HOME/integration-tests/target/test-classes" \
    "-Dbusbar.home=$BUSBAR_HOME" "-Dbusbar.version=$VERSION" -Dbusbar.test.slow=false \
    "-Dbusbar.test.spark=$SPARK_VERSION" "${options[@]}" org.scalatest.tools.Runner -oWD "$@"
}

use_spark() {
  if [[ -z ${SPARK_HOME:-} ]]; then
    [[ -d $DEPS/spark-$SPARK_VERSION ]] || command -v mvn >/dev/null ||
      fail "set SPARK_HOME to your Spark. Or install Maven, and Busbar fetches Spark's jars with it."
    install_spark "$SPARK_VERSION"
    export SPARK_HOME=$DEPS/spark-$SPARK_VERSION
  fi
  [[ -x $SPARK_HOME/bin/spark-submit ]] ||
    fail "SPARK_HOME is '$SPARK_HOME', which has no bin/spark-submit. Correct it, or unset it."
}
