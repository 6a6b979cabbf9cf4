"""Builds the package as maturin does, and puts the `clknn` program in its wheel.

maturin packs either an extension or a program, so it runs twice. The command is then the Rust
program itself: it has the same signals and exit statuses, and does not start Python.
"""

import os
import shutil
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from zipfile import ZipFile

import maturin
from maturin import (
    build_sdist,
    get_requires_for_build_editable,
    get_requires_for_build_sdist,
    get_requires_for_build_wheel,
    prepare_metadata_for_build_editable,
    prepare_metadata_for_build_wheel,
)

__all__ = [
    "build_editable",
    "build_sdist",
    "build_wheel",
    "get_requires_for_build_editable",
    "get_requires_for_build_sdist",
    "get_requires_for_build_wheel",
    "prepare_metadata_for_build_editable",
    "prepare_metadata_for_build_wheel",
]

Settings = Mapping[str, Any] | None

# maturin looks for a folder of this name, and installers put its scripts on the PATH.
SCRIPTS = Path("clknn._native.data/scripts")

# Otherwise maturin warns that pip will not use it.
os.environ["MATURIN_NO_MISSING_BUILD_BACKEND_WARNING"] = "1"


def build_wheel(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    with program_among_scripts(config_settings):
        return str(maturin.build_wheel(wheel_directory, config_settings, metadata_directory))


def build_editable(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    with program_among_scripts(config_settings):
        return str(maturin.build_editable(wheel_directory, config_settings, metadata_directory))


@contextmanager
def program_among_scripts(settings: Settings) -> Iterator[None]:
    name, contents = build_program(settings)
    SCRIPTS.mkdir(parents=True, exist_ok=True)
    try:
        (SCRIPTS / name).write_bytes(contents)
        (SCRIPTS / name).chmod(0o755)
        yield
    finally:
        shutil.rmtree(SCRIPTS.parent)


def build_program(settings: Settings) -> tuple[str, bytes]:
    """Gives the name and the contents of its file, built with the extension's own flags."""
    flags = ["--bindings", "bin", "--manifest-path", str(manifest_of_program())]
    flags += maturin.get_maturin_pep517_args(settings)
    with TemporaryDirectory() as folder:
        name = maturin.build_wheel(folder, {"maturin.build-args": flags})
        with ZipFile(Path(folder, name)) as wheel:
            [program] = (path for path in wheel.namelist() if ".data/scripts/" in path)
            return Path(program).name, wheel.read(program)


def manifest_of_program() -> Path:
    """It lies elsewhere in a source distribution than in a checkout."""
    extension = Path(maturin.get_config().get("manifest-path", "Cargo.toml"))
    folder: str = tomllib.loads(extension.read_text("utf-8"))["dependencies"]["clknn"]["path"]
    return (extension.parent / folder / "Cargo.toml").resolve()
