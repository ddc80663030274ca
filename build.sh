#!/usr/bin/env bash
# Builds, runs, tests and benchmarks chatkeep, installing what is missing on the way.
set -euo pipefail
cd "$(dirname "$0")"
source scripts/tools.sh

usage() {
  cat <<'EOF'
./build.sh          build the command, the site and the npm package into dist
./build.sh run      build, then serve the dashboard on loopback; options go to `chatkeep serve`
./build.sh test     build, lint, type-check and run every test
./build.sh soak [N] build, then run the fault tests N (5) times as long, and print their figures
./build.sh bench    build and run the benchmarks; options go to bench/run.mjs
EOF
}

# Outputs are made in a staging folder and renamed into dist, so a running server never reads half a file.
build() {
  local stage=.tools/stage file project
  need_go
  need_packages
  step "building"
  mkdir -p "$stage"/{site,lib} dist/{site,lib}
  for_native go build -ldflags='-s -w' -o "$stage/chatkeep" ./cmd/chatkeep
  build_module "$stage/site/chatkeep.wasm" -tags backuponly
  build_module "$stage/site/chatkeep-formats.wasm"
  build_module "$stage/site/chatkeep-sealed.wasm" -tags embedded
  node scripts/bundle.mjs "$stage/site"
  node scripts/entries.mjs "$stage/lib"
  for project in client client/{adapters,node} worker; do tsc -p "$project"; done # they write the package's types
  for file in "$stage/chatkeep" "$stage"/{site,lib}/*; do
    publish "$file" "dist/${file#"$stage"/}"
  done
  for file in dist/site/*; do
    [ -e "$stage/${file#dist/}" ] || rm -f "$file"
  done
}

# The build, the linter and the tests run Go through these two, so that each finds in Go's cache what another
# compiled. SQLite alone takes twenty seconds for each set of flags.
for_native() {
  GOFLAGS="$(go env GOFLAGS) -trimpath" "$@"
}

# SQLite, translated to Go, needs no bounds checks inside the sandbox, and is a quarter smaller without. Go's runtime
# does without them too: the checks on a program's own indexes are compiled into that program's packages.
# The first download has a budget of 2 MB. Inlining is left to the packages that loop over bytes, since in
# the rest it would add a tenth. The newer collector is larger, and gains nothing on one thread.
for_wasm() {
  local package flags=(-trimpath -gcflags={github.com/ncruces/go-sqlite3-wasm/...,runtime,internal/runtime/...}=-B)
  for package in fmt log time os reflect syscall unique net/... crypto/internal/fips140/{aes/...,drbg,hmac,sha3,sha512} \
    internal/{bisect,fmtsort,godebug,poll,reflectlite,sync} golang.org/x/text/... github.com/blevesearch/... \
    ./message ./store ./store/{api,formats,sqlite} ./internal/{chat,transcript,replica,schema,search,sqltx,streams} \
    ./internal/{sqlitefile,zipfile,jsonpatch,blob,cursor,retry}; do
    flags+=("-gcflags=$package=-l")
  done
  GOFLAGS="$(go env GOFLAGS) ${flags[*]}" GOOS=wasip1 GOARCH=wasm GOEXPERIMENT=nogreenteagc "$@"
}

# The build id is the release, by which a page knows that a module it fetches later belongs with the first.
build_module() {
  local out=$1 release
  shift
  release=$(node -p 'require("./package.json").version')
  for_wasm go build -ldflags="-s -w -buildid=$release" -buildvcs=false -buildmode=c-shared "$@" -o "$out" ./wasm
  node scripts/join-segments.mjs "$out"
  node scripts/drop-trace-tables.mjs "$out"
  node scripts/import-memory.mjs "$out"
}

publish() {
  cmp -s "$1" "$2" && return
  cp -p "$1" "$2.new"
  mv -f "$2.new" "$2"
}

lint() {
  step "linting"
  for_native golangci-lint run ./...
  for_wasm golangci-lint run ./wasm/... ./store/sqlite/host/...
  for_wasm golangci-lint run --build-tags embedded ./wasm/... ./store/sqlite/hostfiles/...
  biome check --error-on-warnings .
  for project in . client/thread; do tsc -p "$project"; done
}

# Much of a browser test is waiting, so more files run at once than there are cores, and Go's tests run beside them.
# They get little of the cores until the others end, hence their long timeout.
# The linter has already run vet's checks. e2e/hosts/support.mjs explains --liftoff-only.
run_tests() {
  local go_log=$tools/go-test.log node_cache=$tools/node-cache go_tests failed=()
  rm -rf "$node_cache" # it also keeps the scripts of temporary folders
  step "testing JavaScript, Chromium, Firefox and workerd, with Go in the background"
  set -m # a process group lets an interruption end Go's tests too
  for_native go test -vet=off -timeout=30m ./... </dev/null >"$go_log" 2>&1 &
  go_tests=$!
  set +m
  # shellcheck disable=SC2064
  trap "kill -- -$go_tests 2>/dev/null" EXIT
  NODE_COMPILE_CACHE=$node_cache node --liftoff-only --test --test-concurrency=4 --test-reporter=spec '**/*.test.mjs' ||
    failed+=(JavaScript)
  step "testing Go"
  wait "$go_tests" || failed+=(Go)
  trap - EXIT
  cat "$go_log"
  [ ${#failed[@]} = 0 ] || fail "tests failed in: ${failed[*]}"
}

soak() {
  export CHATKEEP_SOAK=$1
  [[ $CHATKEEP_SOAK =~ ^[1-9][0-9]*$ ]] || { echo "soak takes a whole number, not $1" >&2; exit 2; }
  step "soaking Go"
  for_native go test -count=1 -timeout=0 -v -run 'Disk|CutShort|InSteps|Erased|Converge|Zeroed|Whatever' ./store ./store/{salvage,synctest} |
    grep -vE '^=== | *--- PASS'
  step "soaking Chromium, Firefox and workerd"
  grep -l CHATKEEP_SOAK e2e/*.test.mjs | xargs node --test --test-concurrency=1 --test-reporter=spec
}

case "${1:-build}" in
  build)
    exclusively build
    ;;
  run)
    exclusively build
    exec dist/chatkeep serve "${@:2}"
    ;;
  test)
    exclusively need_go need_recent_node need_chromium want_headless_shell need_firefox need_linter build
    lint
    run_tests
    ;;
  soak)
    exclusively need_recent_node need_chromium need_firefox build
    soak "${2:-5}"
    ;;
  bench)
    exclusively need_recent_node need_chromium need_peers build
    exec node bench/run.mjs "${@:2}"
    ;;
  -h | --help | help)
    usage
    ;;
  *)
    usage >&2
    exit 2
    ;;
esac
