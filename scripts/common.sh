# shellcheck shell=bash
# Sourced by the other scripts: where things are kept, and how missing tools are installed.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
CACHE=${DOVETAIL_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/dovetail}
mkdir -p "$CACHE/bin"
CACHE=$(cd "$CACHE" && pwd)
VENV=$CACHE/venv
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$CACHE/target}
# Last, so that the user's own tools win.
export PATH=$PATH:${CARGO_HOME:-$HOME/.cargo}/bin:$CACHE/bin
cd "$ROOT" || exit 1

RUST_VERSION=1.95.0
KUBERNETES_VERSION=1.34
HELM_VERSION=4.2.0
KARPENTER_AWS_VERSION=1.14.1
KARPENTER_CORE_VERSION=1.14.0

say() { printf '==> %s\n' "$*" >&2; }
die() { printf 'error: %s\n' "$*" >&2; exit 1; }
have() { command -v "$1" >/dev/null 2>&1; }

# --- From apt: the C++ toolchain, Python and Chromium ---

apt_install() {
    have apt-get && [ "$(id -u)" = 0 ] ||
        die "install these, or your system's equivalents, and run this again: sudo apt-get install $*"
    say "installing with apt: $*"
    { apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@"; } >&2 ||
        die "apt could not install: $*"
}

# Where bindgen looks. On macOS it comes with the compiler.
have_libclang() {
    [ -n "${LIBCLANG_PATH:-}" ] || [ "$(uname -s)" = Darwin ] && return
    local path
    for path in /usr/lib{,64,/llvm*/lib,/*-linux-gnu}/libclang{.so,-[0-9]}* /usr/local/lib/libclang.so*; do
        [ -e "$path" ] && return
    done
    return 1
}

require_rust() {
    local found
    found=$(rustc --version 2>/dev/null | cut -d' ' -f2) && have cargo &&
        [ "$(printf '%s\n' "$RUST_VERSION" "$found" | sort -V | head -n 1)" = "$RUST_VERSION" ] ||
        die "Rust $RUST_VERSION or later is needed, and ${found:-none} was found: see https://rustup.rs"
}

# HiGHS is built from source, and its bindings by bindgen.
ensure_build_tools() {
    local missing=()
    require_rust
    { have c++ && have make; } || missing+=(build-essential)
    have cmake || missing+=(cmake)
    have_libclang || missing+=(libclang-dev)
    [ ${#missing[@]} = 0 ] || apt_install "${missing[@]}"
}

ensure_chromium() {
    [ -n "${CHROMIUM:-}" ] || have chromium || have chromium-browser || have google-chrome ||
        apt_install chromium fonts-dejavu-core
}

# --- From pip: the Python packages ---

ensure_venv() {
    "$VENV/bin/python" -c 'import pip' 2>/dev/null && return
    python3 -c 'import ensurepip' 2>/dev/null || apt_install python3 python3-venv
    python3 -c 'import sys; sys.exit(sys.version_info < (3, 10))' || die "python3 must be Python 3.10 or later"
    python3 -m venv --clear "$VENV"
}

ensure_python_packages() {
    local wanted=$ROOT/tests/cluster/requirements.txt
    ensure_venv
    cmp -s "$wanted" "$VENV/installed.txt" && return
    say "installing with pip: $wanted"
    "$VENV/bin/python" -m pip install --quiet --disable-pip-version-check -r "$wanted" >&2 ||
        die "pip could not install $wanted"
    cp "$wanted" "$VENV/installed.txt"
}

# --- From conda-forge: the control plane and Helm ---

# from_conda PROGRAM SPEC. Only PROGRAM is linked, so that nothing else in the package shadows the user's tools.
from_conda() {
    have "$1" && return
    local prefix=$CACHE/conda/${2%%=*}
    if [ ! -x "$prefix/bin/$1" ]; then
        have micromamba || die "$1 is needed: put it on PATH, or install micromamba, which gets it from conda-forge"
        say "installing from conda-forge: $2"
        rm -rf "$prefix"
        micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$2" >&2 ||
            die "micromamba could not install $2"
    fi
    ln -sf "$prefix/bin/$1" "$CACHE/bin/$1"
}

ensure_helm() { from_conda helm "kubernetes-helm=$HELM_VERSION"; }

# conda-forge's prometheus lacks it. Debian's is only unpacked, since installing it would start a server.
ensure_promtool() {
    have promtool && return
    have apt-get || die "promtool is needed: put it on PATH. It comes with Prometheus"
    local folder=$CACHE/promtool
    say "unpacking from apt: promtool"
    rm -rf "$folder" && mkdir "$folder"
    [ "$(id -u)" != 0 ] || apt-get update -qq >&2
    # Newer releases give it a package of its own.
    (cd "$folder" && { apt-get download -qq promtool 2>/dev/null || apt-get download -qq prometheus; } &&
        dpkg-deb --extract ./*.deb . && mv usr/bin/promtool "$CACHE/bin/") >&2 || die "apt could not fetch promtool"
    rm -rf "$folder"
}

ensure_cluster_tools() {
    local program
    from_conda etcd etcd
    for program in kube-apiserver kube-scheduler kube-controller-manager; do
        from_conda "$program" "kubernetes-server=$KUBERNETES_VERSION"
    done
    ensure_helm
    ensure_promtool
    ensure_python_packages
}

# --- From Go's modules: Karpenter's AWS controller ---

# Sets $KARPENTER_BIN. The provider pins an untagged commit of Karpenter's core, which not every module proxy serves.
# So it is built on the release before that commit, the one that bench-karpenter measures, in a module made for that.
ensure_karpenter() {
    local provider=github.com/aws/karpenter-provider-aws
    local folder=$CACHE/karpenter-aws-$KARPENTER_AWS_VERSION-core-$KARPENTER_CORE_VERSION
    KARPENTER_BIN=$folder/controller
    [ ! -x "$KARPENTER_BIN" ] || return 0
    have go || die "Go 1.26.6 or later is needed: see https://go.dev/dl"
    say "building with Go: $provider $KARPENTER_AWS_VERSION"
    mkdir -p "$folder"
    printf '%s\n' "module controller" "go 1.26.6" "require $provider v$KARPENTER_AWS_VERSION" \
        "replace sigs.k8s.io/karpenter => sigs.k8s.io/karpenter v$KARPENTER_CORE_VERSION" >"$folder/go.mod"
    # Unoptimised, which builds sooner. Nothing here measures its speed.
    CGO_ENABLED=0 go -C "$folder" build -mod=mod -buildvcs=false -gcflags='all=-N -l -dwarf=false' -ldflags='-s -w' \
        -o "$KARPENTER_BIN" "$provider/cmd/controller" >&2 || die "Go could not build $provider"
}

# --- Running ---

# timed NAME COMMAND... prints the command's wall time, also if it fails, and adds it to the file $DOVETAIL_TIMES.
timed() {
    local start=$SECONDS status=0 line
    "${@:2}" || status=$?
    printf -v line '%-28s %3d:%02d' "$1" $(((SECONDS - start) / 60)) $(((SECONDS - start) % 60))
    [ $status = 0 ] || line+="  failed"
    say "$line"
    echo "$line" >>"${DOVETAIL_TIMES:-/dev/null}"
    return $status
}

# built PROFILE prints the binary's absolute path.
built() { echo "$(cd "$CARGO_TARGET_DIR" && pwd)/$1/dovetail"; }

# Makes $DOVETAIL_BIN a release build, unless it is set.
ensure_release() {
    [ -z "${DOVETAIL_BIN:-}" ] || return 0
    ensure_build_tools
    cargo build --release --locked
    DOVETAIL_BIN=$(built release)
}

# cluster_benchmark SCRIPT ARGUMENT... runs a script of tests/cluster on $DOVETAIL_BIN.
cluster_benchmark() {
    ensure_cluster_tools
    ensure_release
    DOVETAIL_BIN=$DOVETAIL_BIN "$VENV/bin/python" "tests/cluster/$1" "${@:2}"
}

# loopback_only COMMAND... runs the command in a new network namespace, from which nothing can be reached.
loopback_only() {
    local unshare=(unshare --net)
    [ "$(id -u)" = 0 ] || unshare+=(--map-root-user)
    "${unshare[@]}" true || die "Karpenter is run only in a network namespace of its own, and none can be made here"
    have ip || apt_install iproute2
    "${unshare[@]}" sh -c 'ip link set lo up && exec "$@"' sh "$@"
}

# with_karpenter ARGUMENT... runs Python, cut off from the network, on $DOVETAIL_BIN and Karpenter's controller.
with_karpenter() {
    loopback_only true
    ensure_cluster_tools
    ensure_karpenter
    ensure_release
    DOVETAIL_BIN=$DOVETAIL_BIN KARPENTER_BIN=$KARPENTER_BIN loopback_only "$VENV/bin/python" "$@"
}
