# shellcheck shell=bash
# Packs what an operator installs. Needs deps.sh.

# Puts the wheel and the sdist in python/dist, with the jars that have been built. It builds in a
# copy, so that nothing else is left in the checkout.
build_wheel() {
  local copy status=0
  [[ -x $DEPS/wheel-builder/bin/pyproject-build ]] || conda_install wheel-builder pip setuptools python-build ||
    fail "the wheel needs setuptools and build; $GET_MICROMAMBA."
  copy=$(mktemp -d)
  cp -r "$BUSBAR_HOME"/python/{pyproject.toml,setup.py,busbar} "$copy"
  mkdir -p "$copy/busbar/_home/conf"
  cp -r "$JAR" "$TOOLS_JAR" "$BUSBAR_HOME"/{NOTICE,licenses} "$copy/busbar/_home"
  cp "$BUSBAR_HOME/conf/find-gpus.sh" "$copy/busbar/_home/conf"
  quietly "$DEPS/wheel-builder/bin/pyproject-build" --no-isolation --outdir "$BUSBAR_HOME/python/dist" \
    "$copy" || status=$?
  rm -rf "$copy"
  ((status == 0)) || fail "the wheel could not be built."
}

# Makes the release archive, and prints its path.
pack_release() {
  local name=busbar-$VERSION stage
  build_jars
  build_wheel
  stage=$(mktemp -d)
  mkdir -p "$stage/$name"/{lib,python}
  (cd "$BUSBAR_HOME" && cp -r --parents README.md CHANGELOG.md NOTICE licenses bin/busbar bin/lib conf docs \
    benchmarks/src/main/{mpi/collectives.c,python} "$stage/$name")
  cp "$JAR" "$stage/$name"
  cp "$TOOLS_JAR" "$BENCH_JAR" "$stage/$name/lib"
  cp "$POM" "$stage/$name/lib/versions.xml"
  cp "$BUSBAR_HOME/python/dist/$name"-*.whl "$stage/$name/python"
  tar -czf "$BUSBAR_HOME/dist/target/$name.tar.gz" --owner=0 --group=0 -C "$stage" "$name"
  rm -rf "$stage"
  echo "$BUSBAR_HOME/dist/target/$name.tar.gz"
}

# Packs UCX for --archives. rdma-core stays out: each host's own matches its cards and its kernel.
pack_ucx() {
  local archive=$1 part
  [[ $archive == *.tar.gz ]] || fail "the archive's name must end in .tar.gz, so that Spark unpacks it."
  [[ -n $(ucx_home) ]] || conda_install ucx "ucx=$UCX_VERSION" || fail "UCX could not be installed; $GET_MICROMAMBA."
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
