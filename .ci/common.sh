# What the CI scripts share. Source it; it moves to the repository's root.
# shellcheck shell=bash

source "$(dirname "${BASH_SOURCE[0]}")/../tests/scripts/common.sh"

tools=$target/tools
libraries=$tools/python-libraries
export PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_ROOT_USER_ACTION=ignore
# A check builds each crate once, and needs no debugger.
export CARGO_INCREMENTAL=0 CARGO_PROFILE_DEV_DEBUG=false

# unpack_released FOLDER makes that folder, with the source of the released commit.
unpack_released() {
    local commit
    commit=$(< tests/released/commit)
    git cat-file -e "$commit" || fail "the released commit is missing; run git fetch --unshallow"
    mkdir "$1"
    git archive "$commit" | tar -x -C "$1"
}

# install_libraries FOLDER CONDA-LIST PYPI-LIST makes a Python with them, unless the folder has it.
# PyPI's torch for Linux brings gigabytes of CUDA, and conda-forge has a build without.
install_libraries() {
    cat "$2" "$3" | cmp -s - "$1/installed" && return
    echo "Installing $2 from conda-forge, and $3 from PyPI"
    rm -rf "$1"
    micromamba create --quiet --yes --prefix "$1" --override-channels -c conda-forge --file "$2"
    "$1/bin/python" -m pip install --quiet --no-deps --no-compile --target "$1/wheels" -r "$3"
    cat "$2" "$3" > "$1/installed"
}

# make_package puts the Python package together in the scratch folder.
make_package() {
    cargo build "${one_build[@]}"
    mkdir "$scratch/package"
    cp -r python/clknn "$scratch/package"
    cp "$target/debug/lib_native.so" "$scratch/package/clknn/_native.abi3.so"
}

# with_package ARGUMENT... runs the Python of $libraries with that package, away from the checkout.
with_package() {
    cd "$scratch" || return
    PYTHONPATH=$scratch/package:$libraries/wheels "$libraries/bin/python" "$@"
}

# use_rust VERSION [TARGET...] points the commands that follow at conda-forge's build of that Rust,
# which it installs with the standard library of each target.
use_rust() {
    local version=$1 toolchain=$tools/rust-$1 packages=(rust rust-std-x86_64-unknown-linux-gnu) name
    for name in "${@:2}"; do packages+=("rust-std-$name"); done
    if [[ $(cat "$toolchain/installed" 2> /dev/null) != "${packages[*]}" ]]; then
        echo "Installing Rust $version from conda-forge"
        rm -rf "$toolchain"
        # Its other dependencies are a C compiler and its libraries, which the system has.
        micromamba create --quiet --yes --prefix "$toolchain" --override-channels -c conda-forge \
            --no-deps "${packages[@]/%/==$version}"
        echo "${packages[*]}" > "$toolchain/installed"
    fi
    export PATH=$toolchain/bin:$toolchain/lib/rustlib/x86_64-unknown-linux-gnu/bin:$PATH
    export RUSTC=$toolchain/bin/rustc
}

# use_runtime NAME points the commands that follow at one of the runtimes that stand in for other
# vendors' devices, and says which strategies must run there. Call it in a subshell.
use_runtime() {
    local intel=$tools/conda/lib/intel-ocl-cpu/libintelocl.so device=cpu strategies
    strategies=$(pocl_strategies)
    use_drivers "$(pocl_library)"
    case $1 in
    pocl) ;;
    pocl-twice)
        export POCL_DEVICES="pthread pthread"
        device=1,0
        ;;
    pocl-groups-of-1)
        export POCL_MAX_WORK_GROUP_SIZE=1
        strategies=vector,direct
        ;;
    pocl-without-fp64)
        export CLKNN_DISABLE=fp64
        ;;
    pocl-groups-of-256)
        export POCL_MAX_WORK_GROUP_SIZE=256
        ;;
    intel)
        use_drivers "$intel"
        strategies=tiled,vector,direct
        ;;
    intel-with-pocl)
        use_drivers "$intel" "$(pocl_library)"
        # If PoCL loads the system's older C++ library first, Intel's runtime does not load.
        export LD_PRELOAD=$tools/conda/lib/libstdc++.so.6
        device=intel:0,portable:0
        ;;
    rusticl)
        use_drivers libRusticlOpenCL.so.1
        # Its software device then passes for a GPU, and has no fp64.
        export RUSTICL_ENABLE=llvmpipe RUSTICL_DEVICE_TYPE=gpu CLKNN_TEST_LLVMPIPE=1
        device=gpu strategies=tiled,direct
        ;;
    oclgrind)
        use_drivers "$(oclgrind_library)"
        device=name:oclgrind strategies=tiled,direct
        ;;
    *) fail "there is no runtime called $1" ;;
    esac
    export CLKNN_DEVICE=$device CLKNN_TEST_REQUIRE=$strategies
}
