"""Compiles each GPU's programs with its vendor's compiler.

An error, a hot spill, or a scan that lacks the instruction it is for, is a failure.
The folder holds GPU/NAME.cl, as the test `tests::kernel_sources` writes it.
"""

import argparse
import functools
import os
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

CLANG_FLAGS = ["-x", "cl", "-cl-std=CL1.2", "-O3", "-w", "-S", "-o", "-"]
LIBCLC = "/usr/lib/clc/nvptx64--nvidiacl.bc"
HOPPER_SHARED_BYTES = 227 << 10
# One GPU of each vendor. Without --all, the others get only the scans and the commonest walks.
# Without --release too, those get one program of each name.
FIRST_GPUS = ("gfx1100", "dg2", "sm_90")
ON_EVERY_GPU = ("scan-", "walk-euclidean-3-Item", "walk-euclidean-3-party", "walk-euclidean-12-")
# These are much like another here but for their instructions, and get one of each scan with those.
SIBLINGS = ("gfx942", "gfx1201", "pvc", "sm_61", "sm_86", "sm_89", "sm_120")
# What the machine code of a strategy's scan must hold, by the start of the GPU's name. The first that
# fits counts. NVIDIA's are those of the PTX, which ptxas refuses for a GPU that lacks them.
INSTRUCTIONS = {
    "scan-tensor-int8-": {
        "gfx90a": "v_mfma_i32_16x16x16i8",
        "gfx942": "v_mfma_i32_16x16x32_i8",
        "gfx1": "v_wmma_i32_16x16x16_iu8",
        "sm_75": "mma.sync.aligned.m8n8k16.row.col.s32.s8.s8",
        "sm_": "mma.sync.aligned.m16n8k32.row.col.s32.s8.s8",
        "": "dpas.8x8",
    },
    "scan-tensor-": {
        "gfx90a": "v_mfma_f32_16x16x16f16",
        "gfx942": "v_mfma_f32_16x16x16_f16",
        "gfx1": "v_wmma_f32_16x16x16_f16",
        "sm_75": "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16",
        "sm_": "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16",
        "": "dpas.8x8",
    },
    "scan-tiled-int8-": {"gfx": "v_dot4", "sm_": "dp4a.s32.s32", "": "dp4a"},
    "scan-hopper-": {"sm_": "wgmma.mma_async"},
}
# The same for a scan of bits.
BIT_INSTRUCTIONS = {
    "scan-tiled-int8-": {"gfx": "v_bcnt", "sm_": "popc.b32", "": "cbit"},
    "scan-": {"sm_": "s32.b1.b1"},
}


class Rejected(Exception):
    """A compiler refused a program, or said something that this script cannot read."""


@dataclass(frozen=True)
class Usage:
    """What the greediest of a program's kernels takes."""

    registers: int | None
    spills: bool
    assembly: str


@dataclass(frozen=True)
class Tools:
    rocm_libraries: Path
    ptxas: Path


def run(*command: str | Path, **variables: str) -> str:
    env = os.environ | variables
    done = subprocess.run(command, capture_output=True, text=True, check=False, env=env)
    if done.returncode != 0:
        raise Rejected(done.stdout[-2000:] + done.stderr[:4000])
    return done.stdout + done.stderr


def largest(pattern: str, text: str) -> int:
    figures = re.findall(pattern, text)
    if not figures:
        raise Rejected(f"the compiler's output has no {pattern!r}")
    return max(map(int, figures))


def wanted_instruction(source: Path) -> str | None:
    counts_bits = "#define COUNTS_BITS 1" in source.read_text().partition("#line")[0]
    for strategy, by_gpu in (BIT_INSTRUCTIONS if counts_bits else INSTRUCTIONS).items():
        if source.name.startswith(strategy):
            return next(name for gpu, name in by_gpu.items() if source.parent.name.startswith(gpu))
    return None


def compile_amd(source: Path, gpu: str, tools: Tools) -> Usage:
    libraries = f"--rocm-device-lib-path={tools.rocm_libraries}"
    target = ["-target", "amdgcn-amd-amdhsa", f"-mcpu={gpu}", libraries]
    assembly = run("clang-19", *CLANG_FLAGS, *target, source)
    scratch = largest(r"; ScratchSize: (\d+)", assembly)
    return Usage(largest(r"; NumVgprs: (\d+)", assembly), scratch > 0, assembly)


def compile_intel(source: Path, gpu: str) -> Usage:
    folder = source.with_suffix("")
    # A driver defines this macro for a card that has the extension, and ocloc 22.43 never does.
    options = "-cl-std=CL1.2 -Dcl_intel_subgroup_matrix_multiply_accumulate"
    target = ["-device", gpu, "--format", "zebin", "-options", options]
    # It leaves a matrix instruction out without a word if the sub-group has the wrong size.
    dump = {"IGC_ShaderDumpEnable": "1", "IGC_DumpToCustomDir": str(folder / "dump")}
    variables = dump if wanted_instruction(source) else {}
    log = run("ocloc", "compile", "-file", source, "-out_dir", folder, *target, **variables)
    assembly = "".join(path.read_text() for path in folder.glob("dump/*.asm"))
    shutil.rmtree(folder / "dump", ignore_errors=True)
    # An array that is moved to memory whole gets no warning, and shows only in the binary's notes.
    notes = next(folder.glob("*.bin")).read_bytes()
    if b"execution_env" not in notes:
        raise Rejected("the binary has no notes on its kernels")
    return Usage(None, "spill" in log or b"per_thread_memory_buffers" in notes, assembly)


def rewrite(ptx: str, rules: Path) -> str:
    for line in rules.read_text().splitlines():
        pattern, replacement = line.split("\t")
        if pattern not in ptx:
            raise Rejected(f"the PTX has no {pattern!r} to rewrite")
        ptx = ptx.replace(pattern, replacement)
    return ptx


def make_ring_dynamic(ptx: str) -> str:
    """ptxas allows 48 KB of static shared memory, and the OpenCL driver all that Hopper has."""
    arrays = list(re.finditer(r"\.shared (\.align \d+ \.b8 \S+)\[(\d+)\];", ptx))
    if (total := sum(int(array[2]) for array in arrays)) > HOPPER_SHARED_BYTES:
        raise Rejected(f"{total} bytes of local memory are more than the GPU has")
    ring = max(arrays, key=lambda array: int(array[2]))
    header = ".address_size 64"
    return ptx.replace(ring[0], "").replace(header, f"{header}\n.extern .shared {ring[1]}[];")


@functools.cache
def ptx_of(text: str) -> str:
    """Most programs are the same for all of NVIDIA's GPUs, and so is their PTX."""
    target = ["-target", "nvptx64-nvidia-nvcl", "-march=sm_75"]
    libclc = ["-Xclang", "-mlink-builtin-bitcode", "-Xclang", LIBCLC]
    with tempfile.NamedTemporaryFile("w", suffix=".cl") as source:
        print(text, file=source, flush=True)
        return run("clang-15", *CLANG_FLAGS, *target, *libclc, source.name)


def compile_nvidia(source: Path, gpu: str, tools: Tools) -> Usage:
    # Debian's libclc goes with clang 15, which knows nothing newer than sm_86. So the PTX gets the
    # header that the driver would give it.
    ptx = ptx_of(source.read_text())
    ptx = re.sub(r"\.version \S+", ".version 8.7", ptx, count=1)
    ptx = re.sub(r"\.target sm_\d+", f".target {gpu}", ptx, count=1)
    if (rules := source.with_suffix(".rewrite")).exists():
        ptx = make_ring_dynamic(rewrite(ptx, rules))
    architecture = re.findall(r"\.target (sm_\w+)", ptx)[0]
    path = source.with_suffix(".ptx")
    path.write_text(ptx)
    log = run(tools.ptxas, "-v", f"-arch={architecture}", path, "-o", path.with_suffix(".cubin"))
    if "serialized" in log:
        raise Rejected(f"ptxas makes its matrix instructions wait for each other:\n{log}")
    spilled = largest(r"(\d+) bytes spill stores", log)
    return Usage(largest(r"Used (\d+) registers", log), spilled > 0, ptx)


def compile_program(source: Path, tools: Tools) -> Usage:
    gpu = source.parent.name
    if gpu.startswith("gfx"):
        return compile_amd(source, gpu, tools)
    if gpu.startswith("sm_"):
        return compile_nvidia(source, gpu, tools)
    return compile_intel(source, gpu)


def is_hot(source: Path) -> bool:
    return source.name.startswith(("scan-", "walk-"))


def is_usual(source: Path) -> bool:
    if source.parent.name in SIBLINGS:
        return wanted_instruction(source) is not None and is_first_of_its_name(source)
    if source.parent.name in FIRST_GPUS:
        return is_hot(source) or is_first_of_its_name(source)
    return source.name.startswith(ON_EVERY_GPU)


def is_quick(source: Path) -> bool:
    """Hopper's programs are also run on a card, so only those that must not spill are kept."""
    if source.parent.name == "sm_90":
        return is_hot(source) and ("hopper" in source.name or is_first_of_its_name(source))
    return source.parent.name in FIRST_GPUS or is_first_of_its_name(source)


def is_first_of_its_name(source: Path) -> bool:
    """The programs of one name differ in their parameters, and are numbered."""
    name, _, number = source.stem.rpartition("-")
    return not any(source.with_stem(f"{name}-{lower}").exists() for lower in range(int(number)))


def check(source: Path, tools: Tools) -> bool:
    name = f"{source.parent.name}/{source.stem}"
    try:
        usage = compile_program(source, tools)
        if (instruction := wanted_instruction(source)) and instruction not in usage.assembly:
            raise Rejected(f"its code has no {instruction}")
    except Rejected as rejection:
        print(f"{name}: FAILED\n{rejection}", flush=True)
        return False
    hot = is_hot(source)
    if hot or usage.spills:
        header = source.read_text().partition("#line")[0]
        parameters = " ".join(map("=".join, re.findall(r"#define (\w+) (.*)", header)))
        registers = "" if usage.registers is None else f", {usage.registers} registers"
        verdict = "no spill" if not usage.spills else "SPILLS" if hot else "spills, but is cold"
        print(f"{name} ({parameters}): {verdict}{registers}", flush=True)
    return not (hot and usage.spills)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rocm-libraries", type=Path, required=True)
    parser.add_argument("--ptxas", type=Path, required=True)
    parser.add_argument("--all", action="store_true", help="every program for every GPU")
    parser.add_argument("--release", action="store_true", help="every scan for more GPUs")
    arguments = parser.parse_args()
    tools = Tools(arguments.rocm_libraries, arguments.ptxas)

    sources = sorted(arguments.folder.glob("*/*.cl"))
    if not arguments.all:
        sources = [own for own in sources if is_usual(own) and (arguments.release or is_quick(own))]
    if not sources:
        parser.error(f"{arguments.folder} holds no programs")
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        passed = sum(pool.map(lambda source: check(source, tools), sources))
    print(f"{passed} of {len(sources)} programs passed")
    return int(passed < len(sources))


if __name__ == "__main__":
    sys.exit(main())
