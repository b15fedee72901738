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
KUBERNETES_VERSION=1.34.3
ETCD_RELEASE=3.6.5
HELM_VERSION=4.2.0

say() { printf '==> %s\n' "$*" >&2; }
die() { printf 'error: %s\n' "$*" >&2; exit 1; }
have() { command -v "$1" >/dev/null 2>&1; }

# Fails where there is no apt, or no way to become root.
apt_install() {
    have apt-get || return 1
    local run=(env DEBIAN_FRONTEND=noninteractive)
    if [ "$(id -u)" != 0 ]; then
        have sudo || return 1
        sudo -n true 2>/dev/null || { [ -t 0 ] && sudo -v; } || return 1
        run=(sudo "${run[@]}")
    fi
    say "installing with apt: $*"
    "${run[@]}" apt-get update -qq >&2 &&
        "${run[@]}" apt-get install -y -qq --no-install-recommends "$@" >&2
}

download() {
    have curl || have wget || apt_install curl ca-certificates || die "curl or wget is needed to fetch $1"
    if have curl; then
        curl --fail --silent --show-error --location --retry 3 --output "$2" "$1"
    else
        wget --quiet --output-document "$2" "$1"
    fi
}

sha256() {
    if have sha256sum; then sha256sum "$1"; else shasum -a 256 "$1"; fi | cut -d' ' -f1
}

# download_verified URL CHECKSUM_URL FILE. The checksum file holds a bare digest, or "DIGEST NAME" lines.
download_verified() {
    local expected
    say "downloading $1"
    download "$1" "$3.part" || die "could not download $1"
    download "$2" "$3.sums" || die "could not download $2"
    expected=$(awk -v name="${1##*/}" 'NF == 1 || $2 == name || $2 == "*" name { print $1; exit }' "$3.sums")
    rm "$3.sums"
    if [ "$(sha256 "$3.part")" != "$expected" ]; then
        rm "$3.part"
        die "$1 does not match its published checksum"
    fi
    mv "$3.part" "$3"
}

# --- Python ---

find_python() {
    local python
    for python in python3 python3.14 python3.13 python3.12 python3.11 python3.10; do
        if "$python" -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 10))' 2>/dev/null; then
            command -v "$python"
            return
        fi
    done
    return 1
}

ensure_venv() {
    "$VENV/bin/python" -c 'import pip' 2>/dev/null && return
    local python
    if python=$(find_python) || { apt_install python3 python3-venv && python=$(find_python); }; then
        "$python" -m venv --clear "$VENV"
    elif conda_install python "python=3.12" pip; then
        "$CACHE/conda/python/bin/python" -m venv --clear "$VENV"
    else
        die "Python 3.10 or later is needed, with its venv module (Debian and Ubuntu: python3-venv)"
    fi
}

pip_install() {
    ensure_venv
    say "installing with pip: $*"
    "$VENV/bin/python" -m pip install --quiet --disable-pip-version-check "$@" >&2
}

ensure_python_packages() {
    local wanted=$ROOT/tests/cluster/requirements.txt
    ensure_venv
    cmp -s "$wanted" "$VENV/installed.txt" && return
    pip_install -r "$wanted"
    cp "$wanted" "$VENV/installed.txt"
}

# --- Building ---

rust_is_recent() {
    local found
    found=$(rustc --version 2>/dev/null | cut -d' ' -f2) && have cargo &&
        [ "$(printf '%s\n' "$RUST_VERSION" "$found" | sort -V | head -n 1)" = "$RUST_VERSION" ]
}

ensure_rust() {
    rust_is_recent && return
    if ! have rustup; then
        say "installing rustup"
        download https://sh.rustup.rs "$CACHE/rustup-init.sh" || die "could not download rustup"
        sh "$CACHE/rustup-init.sh" -y --no-modify-path --default-toolchain none >&2
    fi
    # Chosen for these scripts alone: the user's default toolchain stays as it is.
    export RUSTUP_TOOLCHAIN=$RUST_VERSION
    export PATH=${CARGO_HOME:-$HOME/.cargo}/bin:$PATH
    rustup toolchain list | grep -q "^$RUST_VERSION" ||
        rustup toolchain install "$RUST_VERSION" --profile minimal --component clippy,rustfmt >&2
    rust_is_recent || die "Rust $RUST_VERSION or later is needed"
}

have_libclang() {
    [ -n "${LIBCLANG_PATH:-}" ] && return
    # Apple's command line tools bring it with the compiler.
    [ "$(uname -s)" = Darwin ] && return
    local pattern
    for pattern in /usr/lib{,64,/llvm*/lib,/*-linux-gnu}/libclang{.so,-[0-9]}* /usr/local/lib/libclang.so*; do
        [ -e "$pattern" ] && return
    done
    return 1
}

use_pypi_libclang() {
    "$VENV/bin/python" -c 'import clang' 2>/dev/null || pip_install libclang==18.1.1
    LIBCLANG_PATH=$("$VENV/bin/python" -c 'import clang; print(clang.__path__[0] + "/native")')
    # The wheel has no stddef.h and the like, so bindgen borrows the compiler's.
    BINDGEN_EXTRA_CLANG_ARGS="${BINDGEN_EXTRA_CLANG_ARGS:-} -isystem $(cc -print-file-name=include)"
    export LIBCLANG_PATH BINDGEN_EXTRA_CLANG_ARGS
}

# HiGHS is built from source, and its bindings by bindgen.
ensure_build_tools() {
    local missing=()
    if [ "$(uname -s)" = Darwin ]; then
        xcode-select -p >/dev/null 2>&1 || die "a C++ compiler is needed: run xcode-select --install"
    fi
    { have c++ && have make; } || missing+=(build-essential)
    have cmake || missing+=(cmake)
    have_libclang || [ -d "$(echo "$VENV"/lib/python*/site-packages/clang)" ] || missing+=(libclang-dev)
    [ ${#missing[@]} = 0 ] || apt_install "${missing[@]}" || say "apt is not available for: ${missing[*]}"

    { have c++ && have make; } || die "a C++ compiler and make are needed (Debian and Ubuntu: build-essential)"
    if ! have cmake; then
        pip_install cmake==3.31.6
        ln -sf "$VENV/bin/cmake" "$CACHE/bin/cmake"
    fi
    have_libclang || use_pypi_libclang
    ensure_rust
}

# --- The control plane and Helm ---

# conda_install NAME SPEC... makes an environment under the cache. Fails where there is no conda.
conda_install() {
    local prefix=$CACHE/conda/$1 conda
    shift
    for conda in micromamba mamba conda; do
        have "$conda" || continue
        say "installing from conda-forge: $*"
        rm -rf "$prefix"
        "$conda" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@" >&2 && return
    done
    return 1
}

# from_conda PROGRAM SPEC. Only PROGRAM is linked, so that nothing else in the package shadows the user's tools.
from_conda() {
    local name=${2%%=*}
    [ -x "$CACHE/conda/$name/bin/$1" ] || conda_install "$name" "$2" || return 1
    [ -x "$CACHE/conda/$name/bin/$1" ] && ln -sf "$CACHE/conda/$name/bin/$1" "$CACHE/bin/$1"
}

release_os() { uname -s | tr '[:upper:]' '[:lower:]'; }

release_arch() {
    case $(uname -m) in
        x86_64) echo amd64 ;;
        aarch64 | arm64) echo arm64 ;;
        *) uname -m ;;
    esac
}

# unpack_release URL CHECKSUM_URL MEMBER. tar reads etcd's zip files too on macOS, the only place they are used.
unpack_release() {
    local archive=$CACHE/${1##*/} program=$CACHE/bin/${3##*/}
    download_verified "$1" "$2" "$archive"
    tar -xOf "$archive" "$3" >"$program.part"
    chmod +x "$program.part"
    mv "$program.part" "$program"
    rm "$archive"
}

ensure_etcd() {
    have etcd || from_conda etcd etcd && return
    local base=https://github.com/etcd-io/etcd/releases/download/v$ETCD_RELEASE name suffix=tar.gz
    name=etcd-v$ETCD_RELEASE-$(release_os)-$(release_arch)
    [ "$(release_os)" = linux ] || suffix=zip
    unpack_release "$base/$name.$suffix" "$base/SHA256SUMS" "$name/etcd"
}

ensure_kubernetes() {
    local program url
    for program in kube-apiserver kube-scheduler kube-controller-manager; do
        have "$program" || from_conda "$program" "kubernetes-server=${KUBERNETES_VERSION%.*}" && continue
        [ "$(release_os)" = linux ] ||
            die "Kubernetes publishes $program for Linux only: install micromamba, or put $program on PATH"
        url=https://dl.k8s.io/release/v$KUBERNETES_VERSION/bin/linux/$(release_arch)/$program
        download_verified "$url" "$url.sha256" "$CACHE/bin/$program"
        chmod +x "$CACHE/bin/$program"
    done
}

ensure_helm() {
    have helm || from_conda helm "kubernetes-helm=$HELM_VERSION" && return
    local platform url
    platform=$(release_os)-$(release_arch)
    url=https://get.helm.sh/helm-v$HELM_VERSION-$platform.tar.gz
    unpack_release "$url" "$url.sha256sum" "$platform/helm"
}

ensure_chromium() {
    [ -n "${CHROMIUM:-}" ] || have chromium || have chromium-browser || have google-chrome ||
        apt_install chromium fonts-dejavu-core || die "the report's test needs Chromium: install it, or name it in CHROMIUM"
}

ensure_cluster_tools() {
    ensure_etcd
    ensure_kubernetes
    ensure_helm
    ensure_python_packages
}

# built PROFILE prints the binary's absolute path.
built() { echo "$(cd "$CARGO_TARGET_DIR" && pwd)/$1/dovetail"; }

# cluster_benchmark SCRIPT ARGUMENT... runs a script of tests/cluster on $DOVETAIL_BIN, or else on a release build.
cluster_benchmark() {
    ensure_cluster_tools
    if [ -z "${DOVETAIL_BIN:-}" ]; then
        ensure_build_tools
        cargo build --release --locked
        DOVETAIL_BIN=$(built release)
    fi
    DOVETAIL_BIN=$DOVETAIL_BIN "$VENV/bin/python" "tests/cluster/$1" "${@:2}"
}
