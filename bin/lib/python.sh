# shellcheck shell=bash
# Installs Python environments, and tests the wheel in them. Needs deps.sh and release.sh.

# PySpark 4.1's pandas-on-Spark cannot be imported with pandas 3.
install_pyspark() {
  [[ -x $DEPS/pyspark/bin/pytest ]] || conda_install pyspark "$PYTHON" pyspark=4.1.2 'pandas<3' pytest ||
    fail "the tests need PySpark; $GET_MICROMAMBA."
}

install_old_pyspark() {
  [[ -x $DEPS/pyspark-3/bin/pytest ]] || conda_install pyspark-3 python=3.9 pyspark=3.5 'numpy<2' pytest ||
    fail "the tests need PySpark 3.5; $GET_MICROMAMBA."
}

# PySpark with PyTorch, mpi4py and what Spark Connect needs.
install_pytorch() {
  [[ -x $DEPS/pytorch/bin/pytest ]] || conda_install pytorch "$PYTHON" pyspark=4.1.2 'pandas<3' pytest pytorch-cpu \
    mpi4py openmpi=5.0.11 grpcio grpcio-status googleapis-common-protos zstandard ||
    fail "PyTorch could not be installed; $GET_MICROMAMBA."
}

# conda cannot solve for this PyTorch and all that PySpark asks for, so this PySpark has no Arrow.
install_new_pytorch() {
  [[ -x $DEPS/pytorch-new/bin/spark-submit ]] || {
    conda_install pytorch-new python=3.13 pytorch-cpu=2.14 numpy 'pandas<3' py4j=0.10.9.9 pytest &&
      quietly micromamba install --yes --prefix "$DEPS/pytorch-new" --override-channels --channel conda-forge \
        --no-deps pyspark=4.1.2
  } || fail "PyTorch could not be installed; $GET_MICROMAMBA."
}

# Makes the benchmarks use that environment and its Spark, unless the user names a Python.
use_pytorch() {
  [[ -n ${PYSPARK_PYTHON:-} ]] && return
  install_pytorch
  export PYSPARK_PYTHON=$DEPS/pytorch/bin/python
  SPARK_HOME=$("$PYSPARK_PYTHON" -c 'import pyspark; print(pyspark.__path__[0])')
  export SPARK_HOME
}

# Runs pytest with a Python and its arguments, on the built wheel. Executors get the package from
# configure alone, so only the driver has it on its path.
test_wheel() {
  local interpreter=$1 site status=0
  shift
  site=$(mktemp -d)
  "$interpreter" -m zipfile --extract "$BUSBAR_HOME/python/dist/busbar-$VERSION"-*.whl "$site"
  (cd "$BUSBAR_HOME/python/tests" && BUSBAR_TEST_UCX=$DEPS/ucx PYTHONDONTWRITEBYTECODE=1 \
    timeout 30m "$interpreter" -m pytest -q -o "pythonpath=$site" "$@") || status=$?
  rm -rf "$site"
  return $status
}

run_python_tests() {
  unset SPARK_HOME
  install_pyspark
  build_wheel
  test_wheel "$DEPS/pyspark/bin/python" -m 'not slow'
  if [[ $1 == true ]]; then
    install_pytorch
    install_new_pytorch
    install_old_pyspark
    test_wheel "$DEPS/pytorch/bin/python" -m slow
    test_wheel "$DEPS/pytorch-new/bin/python" test_torch.py
    test_wheel "$DEPS/pyspark-3/bin/python" --ignore test_packaging.py
  fi
}
