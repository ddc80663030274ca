# shellcheck shell=bash
# What build.sh needs from the machine. Each need_ function installs its tool into .tools or
# node_modules where it can, and otherwise says what to install.

readonly golangci_version=2.12.2
readonly tools=$PWD/.tools
readonly linter=$tools/golangci-lint-$golangci_version

export PATH=$tools/node/bin:$linter/bin:$PWD/node_modules/.bin:$PATH
# The linter's cache holds absolute paths, so one that checkouts share reports files that are not in this one.
export GOLANGCI_LINT_CACHE=$tools/lint-cache
export WRANGLER_SEND_METRICS=false CLOUDFLARE_CF_FETCH_ENABLED=false

step() { printf '== %s\n' "$*" >&2; }

fail() {
  printf 'build.sh: %s\n' "$*" >&2
  exit 1
}

has() { command -v "$1" >/dev/null; }

# Runs each of the named functions while no other build.sh does.
exclusively() {
  local task
  mkdir -p "$tools"
  {
    if has flock; then flock 9; fi
    for task; do "$task" 9>&-; done
  } 9>"$tools/lock"
}

from_conda_forge() {
  step "installing $2 from conda-forge"
  micromamba create --yes --quiet --override-channels --channel conda-forge --prefix "$1" "$2" >&2 && hash -r
}

node_is_at_least() {
  has node && node -e '
    const [major, minor] = process.versions.node.split(".").map(Number);
    process.exit(major > process.argv[1] || (major == process.argv[1] && minor >= process.argv[2]) ? 0 : 1)' "$@"
}

need_go() {
  has go || fail "install Go 1.26 or later: https://go.dev/dl/"
}

need_packages() {
  { has npm && node_is_at_least 20 0; } || fail "install Node.js 20 or later, with npm: https://nodejs.org/"
  install_packages .
}

need_peers() {
  need_packages
  install_packages bench
}

install_packages() (
  cd "$1" || exit
  cmp -s package-lock.json node_modules/.installed-lock.json && return
  step "installing npm packages in $PWD"
  npm ci --include=dev --loglevel=error >&2
  cp package-lock.json node_modules/.installed-lock.json
)

need_recent_node() {
  node_is_at_least 24 15 && return
  { has micromamba && from_conda_forge "$tools/node" nodejs=24; } ||
    fail "install Node.js 24.15 or later, which the tests need: https://nodejs.org/"
}

from_debian() {
  { [ "$(id -u)" = 0 ] && has apt-get; } ||
    fail "install $1 and put it on PATH as $2; on Debian: sudo apt-get install $2"
  step "installing $1"
  apt-get update -qq >&2
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$2" >/dev/null
}

need_chromium() {
  has chromium || has chromium-browser || has google-chrome || from_debian Chromium chromium
}

# Tests are quicker in Chromium's headless shell, but do without it where it cannot be installed.
want_headless_shell() {
  has chromium-headless-shell || (from_debian "Chromium's headless shell" chromium-headless-shell) ||
    step "testing in the full Chromium instead"
}

need_firefox() {
  has firefox-esr || has firefox || from_debian Firefox firefox-esr
}

need_linter() {
  [ -x "$linter/bin/golangci-lint" ] && return
  # conda-forge's build saves minutes of compiling.
  has micromamba && from_conda_forge "$linter" "golangci-lint=$golangci_version" && return
  step "building golangci-lint $golangci_version"
  GOBIN=$linter/bin go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$golangci_version"
}
