# What the test scripts share. Source it; it moves to the repository's root.
# shellcheck shell=bash

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."

target=$(realpath -m "${CARGO_TARGET_DIR:-target}")
export target
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
# What `clknn tune` has measured here must not steer the tests.
export CLKNN_CACHE=$scratch/cache
# Every script builds with these flags, so that one build serves them all.
one_build=(--locked --quiet --workspace --all-features)
# The Python extension is for any version, so its build needs no interpreter.
export PYO3_NO_PYTHON=1 PYO3_BUILD_EXTENSION_MODULE=1

fail() {
    echo "error: $*" >&2
    exit 1
}

# step TITLE COMMAND...
step() {
    local title=$1 started=$SECONDS status
    shift
    echo "==> $title"
    # Left of `||`, a function would carry on past a failed command.
    set +e
    (set -e && "$@")
    status=$?
    set -e
    ((status == 0)) || fail "$title failed"
    echo "<== $title passed in $((SECONDS - started)) s"
}

# side_by_side COMMAND... runs two at a time, since most keep only one core busy. Each is a script
# with its arguments. Each one's output comes whole, and all run even if one fails.
side_by_side() {
    export -f step fail
    # shellcheck disable=SC2016
    printf '%s\n' "$@" | xargs -P 2 -I {} bash -c \
        'output=$(step "$1" $1 2>&1); status=$?; echo "$output"; exit $status' _ {}
}

# Installs those of the Debian packages that are missing.
apt_install() {
    command -v apt-get > /dev/null ||
        fail "there is no apt here. Install this system's versions of these, then run again: $*"
    local package missing=() as_root=()
    for package in "$@"; do
        [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2> /dev/null) == installed ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    if ((EUID != 0)); then
        command -v sudo > /dev/null ||
            fail "there is no sudo here. As root, run: apt-get install ${missing[*]}"
        as_root=(sudo)
    fi
    echo "Installing with ${as_root[*]:+sudo }apt-get: ${missing[*]}"
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq --no-install-recommends "${missing[@]}" > /dev/null
}

# use_drivers LIBRARY... hides every other OpenCL driver from the commands that follow.
use_drivers() {
    local library
    OCL_ICD_VENDORS=$(mktemp -d -p "$scratch")
    export OCL_ICD_VENDORS
    unset OCL_ICD_FILENAMES CLKNN_DEVICE
    for library in "$@"; do
        echo "$library" > "$OCL_ICD_VENDORS/$(basename "$library").icd"
    done
}

# Prints the name of PoCL's library, or fails if it is not installed.
pocl_library() {
    cat /etc/OpenCL/vendors/pocl*.icd 2> /dev/null
}

# Prints the strategies that must run on PoCL with this processor.
pocl_strategies() {
    if grep -qs avx512_vnni /proc/cpuinfo; then echo -n vnni,; fi
    echo tiled,vector,direct
}

# Prints the path of Oclgrind's driver, or fails if it is not installed.
oclgrind_library() {
    local library
    for library in /usr/{,local/}lib{,64}{,/oclgrind}/liboclgrind-rt-icd.so; do
        [[ -e $library ]] && echo "$library" && return
    done
    return 1
}

# Runs `cargo test`, and fails if the filters left no test to run, which cargo counts as a pass.
run_tests() {
    local log=$scratch/tests.log
    cargo test "${one_build[@]}" "$@" | tee "$log" || return
    grep -q '^test result: ok\. [1-9]' "$log" || fail "no test matches: cargo test $*"
}
