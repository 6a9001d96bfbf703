# shellcheck shell=bash
# Finds Spark, or makes a Spark home of Maven's jars. Needs common.sh.

# Makes .deps/spark-VERSION. The file RELEASE is written last, and marks a complete install.
install_spark() {
  local home=$DEPS/spark-$1 scala=2.13
  if [[ -e $home/RELEASE ]]; then return; fi
  if [[ $1 == 3.* ]]; then scala=2.12; fi
  note "installing Spark $1 in .deps/spark-$1"
  quietly maven -f bin/lib/spark-jars.xml "-Dspark.version=$1" "-Dscala.binary.version=$scala" \
    "-DoutputDirectory=$home/jars" dependency:copy-dependencies || fail "Spark $1 could not be installed."
  mkdir -p "$home/bin"
  cp "$BUSBAR_HOME"/bin/lib/spark-{class,submit} "$home/bin"
  touch "$home/RELEASE"
}

# Exports SPARK_HOME: the user's, or else the release that Busbar is built against.
use_spark() {
  if [[ -z ${SPARK_HOME:-} ]]; then
    [[ $LAYOUT != wheel ]] || fail "set SPARK_HOME to your Spark, or run: pip install pyspark"
    [[ -d $DEPS/spark-$SPARK_VERSION ]] || has mvn ||
      fail "set SPARK_HOME to your Spark. Or install Maven, and Busbar fetches Spark's jars with it."
    install_spark "$SPARK_VERSION"
    export SPARK_HOME=$DEPS/spark-$SPARK_VERSION
  fi
  [[ -x $SPARK_HOME/bin/spark-submit ]] ||
    fail "SPARK_HOME is '$SPARK_HOME', which has no bin/spark-submit. Correct it, or unset it."
}
