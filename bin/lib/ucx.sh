# shellcheck shell=bash
# Finds, installs and packs UCX. Needs common.sh.

UCX_VERSION=1.22.0

# Prints the prefix of Busbar's own UCX, or nothing. The wheel installs none: its Python passes that
# of the conda environment.
ucx_home() {
  if [[ $LAYOUT == wheel ]]; then
    echo "${BUSBAR_WHEEL_UCX:-}"
  elif [[ -e $DEPS/ucx/lib/libucp.so.0 ]]; then
    echo "$DEPS/ucx"
  fi
}

# UCX's Java binding is for Linux on x86-64 only.
platform_supports_ucx() {
  [[ $(uname -sm) == "Linux x86_64" ]]
}

system_has_ucx() {
  local minor
  minor=$(ucx_info -v 2>/dev/null | sed -n 's/^# Library version: 1\.\([0-9]*\).*/\1/p')
  ((${minor:-0} >= 18)) && [[ $(PATH=$PATH:/sbin ldconfig -p 2>/dev/null) == *libucp.so.0* ]]
}

# Puts UCX in .deps/ucx, whether or not the system has one. Returns 1 if it cannot.
install_own_ucx() {
  [[ -n $(ucx_home) ]] || conda_install ucx "ucx=$UCX_VERSION"
}

# Installs UCX unless the system has it. Busbar runs without UCX, so this never fails.
install_ucx() {
  if [[ $LAYOUT == wheel || -n $(ucx_home) ]] || system_has_ucx; then
    return
  elif ! platform_supports_ucx; then
    note "using Netty: UCX's Java binding is for Linux on x86-64 only."
  elif ! has micromamba; then
    note "using Netty. For the fast path, $GET_MICROMAMBA and run bin/busbar setup."
  else
    install_own_ucx || note "using Netty: UCX could not be installed. Run bin/busbar setup to try again."
  fi
}

# Packs UCX for --archives. rdma-core stays out: each host's own matches its cards and its kernel.
pack_ucx() {
  local archive=$1 part
  [[ $archive == *.tar.gz ]] || fail "the archive's name must end in .tar.gz, so that Spark unpacks it."
  install_own_ucx || fail "UCX could not be installed; $GET_MICROMAMBA."
  part=$(mktemp -- "$archive.XXXXXX") || fail "$archive cannot be written."
  if ! (cd "$DEPS/ucx" && tar -cz --owner=0 --group=0 --exclude='*perftest*' lib/libuc[mpst].so* lib/ucx \
    lib/lib{gcc_s,gomp,stdc++}.so.* share/licenses -C "$BUSBAR_HOME" NOTICE licenses/UCX.txt) >"$part"; then
    rm -f -- "$part"
    fail "$archive could not be written."
  fi
  chmod a+r -- "$part"
  mv -- "$part" "$archive"
  printf 'Add to spark-submit: --archives %q --conf spark.busbar.ucx.home=ucx\n' "$archive#ucx"
}
