# shellcheck shell=bash
# The options and class paths of the test JVMs that start without Maven. Needs dependencies.sh.

# They are stated once, in the root pom.
read -r -d '' -a TEST_JVM_OPTIONS < <(sed -n '/<test.jvm.options>/,/<\/test.jvm.options>/{s/<[^>]*>//g;p}' "$POM") || true

# Prints a class path with every module's tests and nothing of Maven's local repository, for a GPU
# host or an emulated machine that has only this folder.
portable_class_path() {
  local IFS=: classes=("$BUSBAR_HOME"/*/target/test-classes)
  echo "$JAR:$BENCH_JAR:${classes[*]}:$DEPS/test-libraries/*:${SPARK_HOME:-$DEPS/spark-$SPARK_VERSION}/jars/*"
}

# Runs ScalaTest. Takes the class path, the JVM's -D options, and then the arguments of its Runner.
run_scalatest() {
  local class_path=$1 properties=() heap=-Xmx1g limit=90m
  shift
  while [[ ${1:-} == -D* ]]; do
    properties+=("$1")
    # Spark's own suites run in this JVM, and one has a shuffle of 16 million partitions.
    if [[ $1 == -Dbusbar.test.slow=true ]]; then heap=-Xmx4g limit=10h; fi
    shift
  done
  (cd "$BUSBAR_HOME/integration-tests" &&
    CLASSPATH=$class_path SPARK_LOCAL_IP=127.0.0.1 SPARK_SCALA_VERSION=2.13 \
      timeout --foreground "$limit" "$JAVA" "${TEST_JVM_OPTIONS[@]}" "$heap" \
      "-Dbusbar.home=$BUSBAR_HOME" "-Dbusbar.version=$VERSION" "-Dbusbar.test.spark=$SPARK_VERSION" \
      -Dbusbar.test.slow=false "${properties[@]}" org.scalatest.tools.Runner -oWD "$@")
}
