# shellcheck shell=bash
# Runs tests over real verbs without a card: Soft-RoCE, in an emulated machine that has no network
# and sees this host's files read-only. Needs deps.sh.

RDMA_MODULES=(virtio_pci 9pnet_virtio 9p crc32_generic dummy ib_uverbs rdma_ucm rdma_rxe)
RDMA_MINUTES=40

# Unpacks Debian's kernel in .deps/kernel, and prints its version. It is not installed on the host.
install_kernel() {
  local home=$DEPS/kernel package
  if [[ ! -e $home/complete ]]; then
    package=$(apt-cache depends linux-image-amd64 2>/dev/null | sed -n 's/.*Depends: //p' | head -n 1)
    [[ -n $package ]] || fail "--rdma needs Debian's package lists for a kernel. Run apt-get update."
    note "unpacking $package in .deps/kernel"
    mkdir -p "$home"
    (cd "$home" && quietly apt-get download "$package" && dpkg -x ./*.deb . && rm ./*.deb) ||
      fail "$package could not be downloaded."
    if [[ ! -d $home/lib ]]; then ln -s usr/lib "$home/lib"; fi
    depmod --basedir "$home" "${package#linux-image-}"
    echo "${package#linux-image-}" >"$home/complete"
  fi
  cat "$home/complete"
}

# Fills a folder with the guest's first file system, which mounts the host's and runs a command.
make_initramfs() {
  local root=$1 kernel=$2 module
  shift 2
  mkdir -p "$root"/{bin,modules,host}
  cp "$(command -v busybox)" "$root/bin"
  {
    echo '#!/bin/busybox sh'
    echo '/bin/busybox --install -s /bin'
    modprobe --dirname "$DEPS/kernel" --set-version "$kernel" --show-depends --all "${RDMA_MODULES[@]}" |
      awk '$1 == "insmod" && !seen[$2]++ { print $2 }' |
      while read -r module; do
        cp "$module" "$root/modules"
        echo "insmod /modules/${module##*/}"
      done
    cat <<'INIT'
mount -t 9p -o ro,trans=virtio,msize=524288,cache=loose host /host
mount -t proc proc /host/proc
mount -t sysfs sysfs /host/sys
mount -t devtmpfs devtmpfs /host/dev
mkdir /host/dev/shm
mount -t tmpfs tmpfs /host/dev/shm
mount -t tmpfs tmpfs /host/run
cp /command /host/run/command
chroot /host /bin/bash /run/command
echo "busbar-guest-status $?"
poweroff -f
INIT
  } >"$root/init"
  chmod +x "$root/init"
  printf '%q ' "$@" >"$root/command"
}

run_rdma_tests() {
  local tool kernel work
  PATH=$PATH:/usr/sbin:/sbin
  for tool in qemu-system-x86_64 busybox cpio modprobe rdma; do
    command -v "$tool" >/dev/null ||
      fail "--rdma needs $tool. Run: apt-get install qemu-system-x86 busybox-static cpio kmod iproute2"
  done
  install_ucx
  [[ -n $(ucx_home) ]] || system_has_ucx || fail "--rdma needs UCX."
  install_spark "$SPARK_VERSION"
  install_test_libraries
  quietly maven -DskipTests -pl dist -am package || fail "the build failed."
  kernel=$(install_kernel)

  work=$BUSBAR_HOME/transport/target/rdma
  rm -rf "$work"
  make_initramfs "$work/root" "$kernel" "$BUSBAR_HOME/bin/lib/rdma-guest.sh" \
    "$(readlink -f "$(command -v "$(java_command)")")" "$DEPS/ucx" "$(test_class_path)"
  (cd "$work/root" && find . | cpio --quiet --create --format newc >../initramfs)
  timeout --foreground "${RDMA_MINUTES}m" qemu-system-x86_64 -accel tcg -cpu Nehalem -smp 2 -m 3G -nic none \
    -display none -serial stdio -no-reboot -kernel "$DEPS/kernel/boot/vmlinuz-$kernel" \
    -initrd "$work/initramfs" -append "console=ttyS0 quiet panic=-1" \
    -virtfs local,path=/,mount_tag=host,readonly=on,security_model=none,multidevs=remap </dev/null |
    tee "$work/console.log" || true
  grep -q '^busbar-guest-status 0' "$work/console.log" || {
    note "the tests on Soft-RoCE failed; the log is $work/console.log"
    exit 1
  }
}
