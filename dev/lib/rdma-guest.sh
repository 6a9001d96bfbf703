#!/usr/bin/env bash
# Runs inside the machine that dev/test-rdma boots: makes an RDMA device, and runs the tests over it.
# Takes java, UCX's prefix, the class path, and three lists of JUnit's options that select classes.
set -euo pipefail
export TMPDIR=/run # The only folder that can be written.
java=$1 ucx=$2 class_path=$3
read -ra on_verbs <<<"$4"
read -ra beside_shared_memory <<<"$5"
read -ra with_little_locked_memory <<<"$6"
export PATH=/usr/sbin:/usr/bin:/sbin:/bin SPARK_LOCAL_IP=127.0.0.1 UCX_NET_DEVICES=rxe0:1 UCX_TLS=rc

ip link set lo up
ip link add d0 type dummy
ip address add 198.18.0.1/24 dev d0
ip link set d0 up
rdma link add rxe0 type rxe netdev d0
cd /run

options=(-ea -Xmx1g -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData -Djava.io.tmpdir=/run
  --add-opens=java.base/java.nio=ALL-UNNAMED --add-opens=java.base/sun.nio.ch=ALL-UNNAMED
  -Dbusbar.traceLeaks=true -Dbusbar.test.verbs=true "-Dbusbar.test.ucxHome=$ucx" -cp "$class_path")
junit=(org.junit.platform.console.ConsoleLauncher execute --disable-banner --disable-ansi-colors
  --details testfeed --details-theme ascii --fail-if-no-tests --include-engine junit-jupiter
  --config junit.jupiter.execution.timeout.default=5m)

status=0
ulimit -l unlimited
"$java" "${options[@]}" "${junit[@]}" "${on_verbs[@]}" || status=1
UCX_TLS=rc,sm "$java" "${options[@]}" "${junit[@]}" "${beside_shared_memory[@]}" || status=1

for kib in 8192 300000; do
  (
    ulimit -l $kib
    setpriv --bounding-set -ipc_lock "$java" "${options[@]}" -Dbusbar.test.lockedKib=$kib "${junit[@]}" \
      "${with_little_locked_memory[@]}"
  ) || status=1
done
exit $status
