# shellcheck shell=bash
# Installs what only the tests, the linters and the release need, in .deps. Each function returns at
# once if its work is done. It also loads the launcher's libraries, so dev's scripts start with it.

# shellcheck source=bin/lib/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../bin/lib/common.sh"
# shellcheck source=bin/lib/spark.sh
source "$BUSBAR_HOME/bin/lib/spark.sh"
# shellcheck source=bin/lib/ucx.sh
source "$BUSBAR_HOME/bin/lib/ucx.sh"
# shellcheck source=bin/lib/bench.sh
source "$BUSBAR_HOME/bin/lib/bench.sh"

PYTHON=python=3.12 # mypy must be able to parse the packages beside PySpark.

# The suites use .deps/ucx even if the system has a UCX. Without it, they skip UCX's tests.
install_test_ucx() {
  if platform_supports_ucx && has micromamba; then
    install_own_ucx || note "UCX could not be installed, so its tests are skipped."
  fi
}

# The Spark releases and data sources of the suites. Takes whether the slow suites will run.
install_suite_dependencies() {
  local releases=("$SPARK_VERSION" 3.5.10 4.3.0) release
  if [[ $1 == true ]]; then
    releases+=(4.0.5 4.2.1)
    install_storage_servers
  fi
  for release in "${releases[@]}"; do install_spark "$release"; done
  install_from_pom data-sources -DincludeGroupIds=org.apache.derby,io.delta,io.unitycatalog,org.apache.iceberg
}

# HDFS, whose daemons come in one jar with YARN's; an S3 server; and Hadoop's client for that.
install_storage_servers() {
  install_yarn
  install_from_pom s3-client -DexcludeGroupIds=io.netty,org.slf4j,commons-logging,commons-codec
  [[ -x $DEPS/seaweedfs/bin/weed ]] || conda_install seaweedfs seaweedfs=4.18 ||
    note "SeaweedFS could not be installed, so the tests on S3 are skipped."
}

# The runners of JUnit and ScalaTest, for machines that run tests without Maven.
install_test_libraries() {
  install_from_pom test-libraries -DexcludeGroupIds=org.scala-lang,org.junit.jupiter,org.opentest4j,org.apiguardian \
    -DexcludeArtifactIds=junit-platform-commons,junit-platform-engine
}

# Copies the dependencies of dev/lib/NAME.xml to .deps/NAME. Takes NAME and Maven's filters. A copy
# of the pom is written last, so an interrupted install and a changed pom both lead to a new one.
install_from_pom() {
  local name=$1
  shift
  if cmp -s "$BUSBAR_HOME/dev/lib/$name.xml" "$DEPS/$name/installed.xml"; then return; fi
  note "installing .deps/$name"
  rm -rf "${DEPS:?}/$name"
  quietly maven -f "dev/lib/$name.xml" "-DoutputDirectory=$DEPS/$name" "$@" dependency:copy-dependencies ||
    fail ".deps/$name could not be installed."
  cp "$BUSBAR_HOME/dev/lib/$name.xml" "$DEPS/$name/installed.xml"
}

# YARN's daemons, of the Hadoop that PySpark's distribution has, and what they need beside it.
install_yarn() {
  local artifact name
  for artifact in org.apache.hadoop:hadoop-client-minicluster:3.4.2 javax.xml.bind:jaxb-api:2.3.1 \
    javax.activation:activation:1.1.1 org.bouncycastle:bc{prov,pkix,util}-jdk18on:1.78.1; do
    name=${artifact#*:}
    install_jar "yarn/${name/:/-}.jar" "$artifact" || fail "YARN could not be installed."
  done
}

# pandas-on-Spark of PySpark 4.1 cannot be imported with pandas 3.
install_pyspark() {
  [[ -x $DEPS/pyspark/bin/pytest ]] || conda_install pyspark "$PYTHON" pyspark=4.1.2 'pandas<3' pytest ||
    fail "the tests need PySpark; $GET_MICROMAMBA."
}

install_pyspark_3() {
  [[ -x $DEPS/pyspark-3/bin/pytest ]] || conda_install pyspark-3 python=3.9 pyspark=3.5 'numpy<2' pytest ||
    fail "the tests need PySpark 3.5; $GET_MICROMAMBA."
}

# conda cannot solve for this PyTorch and all that PySpark asks for, so this PySpark has no Arrow.
install_new_pytorch() {
  [[ -x $DEPS/pytorch-new/bin/spark-submit ]] || {
    conda_install pytorch-new python=3.13 pytorch-cpu=2.14 numpy 'pandas<3' py4j=0.10.9.9 pytest &&
      quietly micromamba install --yes --prefix "$DEPS/pytorch-new" --override-channels --channel conda-forge \
        --no-deps pyspark=4.1.2
  } || fail "PyTorch could not be installed; $GET_MICROMAMBA."
}

install_wheel_builder() {
  [[ -x $DEPS/wheel-builder/bin/pyproject-build ]] || conda_install wheel-builder pip setuptools python-build ||
    fail "the wheel needs setuptools and build; $GET_MICROMAMBA."
}

install_python_linters() {
  [[ -x $DEPS/python-linters/bin/mypy ]] || conda_install python-linters "$PYTHON" ruff mypy ||
    fail "the linters need ruff and mypy; $GET_MICROMAMBA."
}

install_shellcheck() {
  has shellcheck || [[ -x $DEPS/shellcheck/bin/shellcheck ]] || conda_install shellcheck shellcheck ||
    fail "the linters need shellcheck. Install it, or $GET_MICROMAMBA."
}
