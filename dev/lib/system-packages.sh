# shellcheck shell=bash
# The Debian packages that tests use. Root installs them with apt. For anyone else the missing ones
# are named, and the tests that use them skip themselves. Needs dependencies.sh.

PATH=$PATH:/usr/sbin:/sbin

# For each package, the program or folder that shows that it is there, and the tests that use it.
declare -A PACKAGE_PROBE=(
  [openjdk-17-jdk-headless]=${JAVA_HOME:+$JAVA_HOME/bin/}javac [maven]=mvn [shellcheck]=shellcheck
  [build-essential]=gcc [iproute2]=ip [nftables]=nft [tcpdump]=tcpdump [chromium]=chromium
  [dataset-fashion-mnist]=/usr/share/datasets/fashion-mnist
)
declare -A PACKAGE_TESTS=(
  [build-essential]="the CUDA binding's tests"
  [iproute2]="the tests on several hosts"
  [nftables]="the tests that cut connections"
  [tcpdump]="the tests that watch the wire"
  [chromium]="the tests that render pages"
  [dataset-fashion-mnist]="the fits on Fashion-MNIST"
)

can_install_packages() {
  ((EUID == 0)) && has apt-get
}

# Prints those of the given packages that are missing, one to a line.
missing_packages() {
  local package
  for package; do
    if ! has "${PACKAGE_PROBE[$package]}" && [[ ! -d ${PACKAGE_PROBE[$package]} ]]; then echo "$package"; fi
  done
}

# Installs the missing ones of the given packages, if it may. Callers check what is still missing.
install_packages() {
  local missing package
  mapfile -t missing < <(missing_packages "$@")
  if ((${#missing[@]} == 0)) || ! can_install_packages; then return; fi
  note "installing ${missing[*]} with apt"
  export DEBIAN_FRONTEND=noninteractive
  quietly apt-get update -qq || true
  if ! quietly apt-get install -y -qq "${missing[@]}" </dev/null; then
    # One package that this distribution lacks must not keep out the others.
    for package in "${missing[@]}"; do quietly apt-get install -y -qq "$package" </dev/null || true; done
  fi
}

install_build_tools() {
  local missing
  install_packages openjdk-17-jdk-headless maven
  missing=$(missing_packages openjdk-17-jdk-headless maven | xargs)
  [[ -z $missing ]] || fail "the tests need Maven and a JDK, 17 or later. On Debian: sudo apt-get install $missing"
}

# Names the tests that the missing ones of the given packages leave out. Returns 1 if there are any.
report_missing_packages() {
  local missing package
  mapfile -t missing < <(missing_packages "$@")
  if ((${#missing[@]} == 0)); then return; fi
  for package in "${missing[@]}"; do note "without $package, ${PACKAGE_TESTS[$package]} are skipped."; done
  note "to run those too: sudo apt-get install ${missing[*]}"
  return 1
}
