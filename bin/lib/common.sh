# shellcheck shell=bash disable=SC2034
# Where Busbar's parts are, and the helpers that every script shares.
#
# LAYOUT is "checkout", where the jars are built from the sources; "archive", the release archive;
# or "wheel", the Python package's folder _home, which is a subset of the archive.

BUSBAR_HOME=$(cd -P "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
DEPS=$BUSBAR_HOME/.deps
JAVA=${JAVA_HOME:+$JAVA_HOME/bin/}java
COMMAND_NAME=bin/busbar
GET_MICROMAMBA="install micromamba (https://mamba.readthedocs.io)"

# Prints the text of the first element with this name in the root pom.
pom_value() {
  sed -n "/<$1>/{s:.*<$1>\(.*\)</$1>.*:\1:p;q;}" "$POM"
}

if [[ -f $BUSBAR_HOME/pom.xml ]]; then
  LAYOUT=checkout
  POM=$BUSBAR_HOME/pom.xml
  VERSION=$(pom_value version)
  JAR=$BUSBAR_HOME/dist/target/busbar-$VERSION.jar
  TOOLS_JAR=$BUSBAR_HOME/tools/target/busbar-tools.jar
  BENCH_JAR=$BUSBAR_HOME/benchmarks/target/busbar-benchmarks.jar
else
  LAYOUT=archive
  if [[ $BUSBAR_HOME == */busbar/_home ]]; then LAYOUT=wheel COMMAND_NAME=busbar; fi
  POM=$BUSBAR_HOME/lib/versions.xml
  VERSION=$(pom_value version)
  JAR=$BUSBAR_HOME/busbar-$VERSION.jar
  TOOLS_JAR=$BUSBAR_HOME/lib/busbar-tools.jar
  BENCH_JAR=$BUSBAR_HOME/lib/busbar-benchmarks.jar
fi
SPARK_VERSION=$(pom_value spark.version)

note() {
  echo "busbar: $*" >&2
}

fail() {
  note "$*"
  exit 2
}

has() {
  command -v "$1" >/dev/null
}

# Runs a command, and shows its output only if it fails.
quietly() {
  local output
  output=$("$@" 2>&1) || {
    echo "$output" >&2
    return 1
  }
}

# Without resumed downloads, each download has a temporary file of its own. So several builds and
# threads can fill one local repository at the same time.
maven() {
  has mvn || fail "Maven is needed. Install it, and Java 17 or later."
  (cd "$BUSBAR_HOME" &&
    mvn --batch-mode --no-transfer-progress -Daether.connector.resumeDownloads=false "$@")
}

# Puts one of Maven's artifacts at .deps/FILE, unless it is there. Takes FILE, and the artifact as
# GROUP:NAME:VERSION[:TYPE:CLASSIFIER].
install_jar() {
  local file=$1 artifact=$2 folder status=0
  if [[ -e $DEPS/$file ]]; then return; fi
  note "installing $artifact in .deps/$file"
  mkdir -p "$(dirname "$DEPS/$file")"
  folder=$(mktemp -d "$DEPS/download.XXXXXX")
  quietly maven --non-recursive dependency:copy "-Dartifact=$artifact" "-DoutputDirectory=$folder" &&
    mv "$folder"/*.jar "$DEPS/$file" || status=1
  rm -rf "$folder"
  return $status
}

# Installs conda-forge's packages in .deps/NAME. Takes NAME and the packages. A failed install
# leaves nothing behind.
conda_install() {
  local name=$1
  shift
  has micromamba || return 1
  note "installing $* in .deps/$name"
  mkdir -p "$DEPS"
  quietly micromamba create --yes --prefix "$DEPS/$name" --override-channels --channel conda-forge "$@" || {
    rm -rf "${DEPS:?}/$name"
    return 1
  }
}
