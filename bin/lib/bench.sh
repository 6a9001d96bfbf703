# shellcheck shell=bash
# Installs what the benchmarks use beside Busbar: their baselines, TPC-DS's queries, Delta, cuDF,
# JMH and PyTorch. Needs common.sh.

# Takes the arguments of "bench". A benchmark runs without a baseline that cannot be installed.
install_baselines() {
  local words=" $* "
  if [[ $words == *" gpu "* ]]; then
    if [[ -e /dev/nvidiactl && ($words != *--parts* || $words == *tables*) ]]; then install_cudf; fi
  elif [[ $words == *" etl "* ]]; then
    if [[ $words != *--variants* || $words == *comet* ]]; then install_comet; fi
    if [[ $words != *--steps* || $words == *merge* ]]; then install_delta; fi
  elif [[ $words == *" sql "* ]]; then
    if [[ $words != *--variants* || $words == *comet* ]]; then install_comet; fi
    if [[ $words == *--tpcds* ]]; then
      # The queries are in the jar of Spark SQL's tests.
      install_jar spark-sql-tests.jar "org.apache.spark:spark-sql_2.13:$SPARK_VERSION:jar:tests" ||
        fail "TPC-DS's queries could not be installed."
    fi
  elif [[ $words == *" ml "* ]]; then
    if [[ $words != *--gpu* ]]; then
      install_jar xgboost.jar "ml.dmlc:xgboost4j_2.12:$(pom_value xgboost.version)" ||
        note "XGBoost is left out: it could not be installed."
    fi
  elif [[ $words == *" kernels "* ]]; then
    install_jar jmh/jmh-core.jar "org.openjdk.jmh:jmh-core:$(pom_value jmh.version)" ||
      fail "JMH could not be installed."
    install_jar jmh/jopt-simple.jar net.sf.jopt-simple:jopt-simple:5.0.4 ||
      fail "JMH's option parser could not be installed."
  elif [[ $words == *" python "* ]]; then
    use_pytorch
  elif [[ ! $words =~ \ (docs|shuffle|rules|advice|allreduce|transport|--simulate|--quick)\  ]]; then
    install_mpi
  fi
}

install_comet() {
  install_jar comet.jar org.apache.datafusion:comet-spark-spark4.1_2.13:1.2.0 ||
    note "Comet is left out: it could not be installed."
}

install_delta() {
  local artifact name
  for artifact in io.delta:delta-spark_4.1_2.13:4.1.0 io.delta:delta-storage:4.1.0 \
    io.unitycatalog:unitycatalog-client:0.4.0; do
    name=${artifact#*:}
    install_jar "delta/${name%:*}.jar" "$artifact" ||
      fail "Delta could not be installed. To run without it, leave merge out of --steps."
  done
}

install_cudf() {
  install_jar cudf.jar "ai.rapids:cudf:$(pom_value cudf.version):jar:cuda13" ||
    fail "cuDF could not be installed."
}

# Prints the prefix of Open MPI if it has the benchmark's program, or nothing.
mpi_home() {
  if [[ -x $DEPS/openmpi/bin/busbar-collectives ]]; then echo "$DEPS/openmpi"; fi
}

install_mpi() {
  local home=$DEPS/openmpi source=$BUSBAR_HOME/benchmarks/src/main/mpi/collectives.c
  if [[ $home/bin/busbar-collectives -nt $source ]]; then
    return
  elif ! has micromamba || ! has cc; then
    note "Open MPI is left out. To compare with it, install a C compiler, and $GET_MICROMAMBA."
  elif ! { [[ -x $home/bin/mpirun ]] || conda_install openmpi openmpi=5.0.11; } ||
    ! quietly cc -O2 -I"$home/include" "$source" -L"$home/lib" -Wl,-rpath,"$home/lib" -lmpi \
      -o "$home/bin/busbar-collectives"; then
    note "Open MPI is left out: it could not be installed."
  fi
}

# PySpark with PyTorch, mpi4py and what Spark Connect needs. The slow tests use it too.
install_pytorch() {
  [[ -x $DEPS/pytorch/bin/pytest ]] ||
    conda_install pytorch python=3.12 pyspark=4.1.2 'pandas<3' pytest pytorch-cpu mpi4py openmpi=5.0.11 \
      grpcio grpcio-status googleapis-common-protos zstandard ||
    fail "PyTorch could not be installed; $GET_MICROMAMBA."
}

# Makes the benchmarks use that environment and its Spark, unless the user names a Python.
use_pytorch() {
  if [[ -n ${PYSPARK_PYTHON:-} ]]; then return; fi
  install_pytorch
  export PYSPARK_PYTHON=$DEPS/pytorch/bin/python
  SPARK_HOME=$("$PYSPARK_PYTHON" -c 'import pyspark; print(pyspark.__path__[0])')
  export SPARK_HOME
}
