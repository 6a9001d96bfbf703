# shellcheck shell=bash
# Runs tests on a real GPU. Without Maven it uses what has been built and installed elsewhere.
# Needs deps.sh, release.sh and python.sh.

install_cudf() {
  [[ -e $DEPS/cudf.jar ]] && return
  note "installing cuDF in .deps/cudf.jar"
  quietly maven --non-recursive dependency:copy "-DoutputDirectory=$DEPS" -Dmdep.stripVersion \
    -Dmdep.stripClassifier "-Dartifact=ai.rapids:cudf:$(pom_value cudf.version):jar:cuda13" ||
    fail "cuDF could not be installed."
}

# Runs JUnit's classes of one module, in its folder.
run_on_gpu() {
  local module=$1
  shift
  (cd "$BUSBAR_HOME/$module" && "$(java_command)" -Xmx2g -cp "$(test_class_path)" \
    --add-opens=java.base/java.nio=ALL-UNNAMED --add-opens=java.base/java.util=ALL-UNNAMED \
    -Dbusbar.test.gpu=true -Dbusbar.traceLeaks=true "-Dbusbar.test.ucxHome=$DEPS/ucx" \
    org.junit.platform.console.ConsoleLauncher execute --disable-banner --details summary \
    --fail-if-no-tests --config junit.jupiter.execution.timeout.default=2m "${@/#/--select-class=io.busbar.}")
}

run_gpu_tests() {
  local status=0 suites=() suite
  install_ucx
  install_spark "$SPARK_VERSION"
  install_test_libraries
  install_cudf
  if command -v mvn >/dev/null; then
    quietly maven -DskipTests package || fail "the build failed."
    build_wheel
  fi
  [[ -e /dev/nvidiactl ]] ||
    fail "--gpu needs an NVIDIA GPU, and this host has none. This folder is now ready to be copied to one."

  export SPARK_LOCAL_IP=127.0.0.1 UCX_NET_DEVICES=lo
  run_on_gpu gpu-memory memory.internal.cuda.{Reduction,DeviceBufferStore,OthersMemory,ThreadContext,VisibleGpu}Test || status=1
  run_on_gpu transport transport.internal.{UcxTransport,NettyTransport,OtherProcess}Test || status=1
  run_on_gpu collectives collectives.internal.{communicator.{Operations,SharedGpu,Communicator,CommunicatorFault},sharedgpu.LeaseMapper}Test || status=1
  run_on_gpu ml ml.internal.{device.DevicePasses,tree.Growing,als.AlsRank}Test || status=1
  for suite in {Direct,Staged}Gpu{,Fault}Suite {Doctor,Ml}GpuSuite MlWithoutKernelsSuite; do
    suites+=(-s "io.busbar.it.$suite")
  done
  run_suites -Dbusbar.test.gpu=true "${suites[@]}" || status=1
  if python3 -c 'import pyspark, pytest, torch'; then
    use_spark
    test_wheel python3 test_torch.py test_gpu.py || status=1
  else
    note "Python's tests are skipped: they need a python3 with PySpark, pytest and PyTorch."
  fi
  return $status
}
