# Links Rust programs for Windows with no Microsoft SDK, and runs them under Debian's Wine.
# shellcheck shell=bash

wine=/usr/lib/wine/wine64
wine_server=/usr/lib/wine/wineserver64
wine_libraries=/usr/lib/x86_64-linux-gnu/wine/x86_64-windows

# import_library NAME DLL [PATTERN] writes NAME.lib, with the DLL's exports that match the pattern.
import_library() {
    {
        echo "LIBRARY $2.dll EXPORTS"
        llvm-readobj --coff-exports "$wine_libraries/$2.dll" |
            sed -n 's/^ *Name: \(\w\+\)$/\1/p' | grep -E "^(${3-})"
    } > "$1.def"
    lld-link-19 -lib -machine:x64 -def:"$1.def" -out:"$1.lib"
}

# make_windows_libraries FOLDER. There is no OpenCL.lib among them, as on most users' machines.
make_windows_libraries() (
    mkdir -p "$1"
    clang-19 --target=x86_64-pc-windows-msvc -c .ci/windows/start.c -o "$1/start.obj"
    clang-19 --target=x86_64-pc-windows-msvc -c .ci/windows/bcryptprimitives.c -o "$1/random.obj"
    cd "$1" || exit
    for library in advapi32 dbghelp kernel32 userenv ws2_32; do
        import_library $library $library
    done
    # It also has a few of the C runtime's functions, which must not hide the real ones.
    import_library ntdll ntdll 'Nt|Rtl|__chkstk'
    import_library ucrt ucrtbase
    lld-link-19 -lib -out:msvcrt.lib start.obj ucrt.lib
    lld-link-19 -lib -out:legacy_stdio_definitions.lib -llvmlibempty
    lld-link-19 -dll -noentry -out:bcryptprimitives.dll random.obj advapi32.lib
)

# use_wine LIBRARIES PREFIX has cargo link and run Windows programs. Wine keeps its state in PREFIX.
use_wine() {
    export CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_LINKER=lld-link-19 LIB=$1
    export CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUNNER=$wine
    # Zstandard's build script assembles a file on any x86-64 Unix, though Windows does not use it.
    export CC_x86_64_pc_windows_msvc=clang-19 AR_x86_64_pc_windows_msvc=llvm-lib
    export WINEPREFIX=$2 WINEPATH=$1 WINEDEBUG=-all WINESERVER=$wine_server
    use_wines_opencl no
}

# use_wines_opencl yes|no. Wine has an OpenCL.dll that passes calls on to this machine's drivers.
use_wines_opencl() {
    # With these two, a new prefix would offer to download .NET and a browser.
    local disabled=mscoree,mshtml
    [[ $1 == yes ]] || disabled+=,opencl
    export WINEDLLOVERRIDES=$disabled=
}
