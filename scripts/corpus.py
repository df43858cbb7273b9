"""Builds and runs the example programs, for the scripts that measure them."""

import json
import os
import re
import shlex
import shutil
import struct
import subprocess
import sys
import tempfile
import time
import tomllib
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from published import unpack_crate

CORPUS = Path(__file__).resolve().parent.parent / "examples"
CACHE = Path(os.environ.get("MEASURE_CACHE", Path.home() / ".cache/outline-measure"))
HOST = "x86_64-unknown-linux-gnu"
EMULATED = ["thumbv6m-none-eabi", "thumbv7m-none-eabi", "riscv32imac-unknown-none-elf"]
PROFILES = {
    "z": {"OPT_LEVEL": "z", "LTO": "fat", "CODEGEN_UNITS": "1", "PANIC": "abort"},
    "s": {"OPT_LEVEL": "s", "LTO": "fat", "CODEGEN_UNITS": "1", "PANIC": "abort"},
    "3": {"OPT_LEVEL": "3", "LTO": "fat", "CODEGEN_UNITS": "1", "PANIC": "unwind"},
    "release": {"OPT_LEVEL": "3", "LTO": "false", "CODEGEN_UNITS": "16", "PANIC": "unwind"},
}
REBUILT_STD = ["build", "-Zbuild-std=core,alloc", "-Zbuild-std-features=optimize_for_size"]
# Nightly's flags, which need rust-src.
RIVALS = {
    "nightly": REBUILT_STD,
    "nightly-abort": [*REBUILT_STD, "-Zpanic-immediate-abort", "--config", 'profile.release.panic="immediate-abort"'],
}
INLINE_THRESHOLDS = [None, 25, 45, 80]


@dataclass
class Program:
    name: str
    target: str
    folder: Path
    arguments: list[str] = field(default_factory=list)
    runs: bool = True


@dataclass
class Build:
    executable: Path
    source: Path
    image: bytes
    seconds: float
    peak_memory: int
    """Of the largest process."""
    log: str

    @property
    def size(self) -> int:
        return len(self.image)


@dataclass
class Run:
    output: bytes
    instructions: int
    stack: int | None


def profile_variables(profile: str) -> dict[str, str]:
    return {f"CARGO_PROFILE_RELEASE_{key}": value for key, value in PROFILES[profile].items()}


def loaded_image(path: Path) -> bytes:
    elf = path.read_bytes()
    if elf[4] == 2:
        (table,), (stride, count), header = struct.unpack_from("<Q", elf, 0x28), struct.unpack_from("<HH", elf, 0x3A), "<IIQQQQ"
    else:
        (table,), (stride, count), header = struct.unpack_from("<I", elf, 0x20), struct.unpack_from("<HH", elf, 0x2E), "<IIIIII"
    sections = (struct.unpack_from(header, elf, table + index * stride) for index in range(count))
    allocated, no_bits = 2, 8
    return b"".join(elf[start:start + size] for _, kind, flags, _, start, size in sections if flags & allocated and kind != no_bits)


def cargo_config(folder: Path) -> dict[str, Any]:
    return tomllib.loads((folder / ".cargo/config.toml").read_text())


def programs(corpus: Path, suite: str) -> list[Program]:
    if suite == "firmware":
        names = sorted(path.stem for path in (corpus / "firmware/src/bin").glob("*.rs"))
        return [Program(name, target, corpus / "firmware") for target in EMULATED for name in names]
    if suite == "boards":
        sources = [(path.stem, path.parents[2]) for path in sorted(corpus.glob("boards/*/src/bin/*.rs"))]
        return [Program(name, cargo_config(folder)["build"]["target"], folder, runs=False) for name, folder in sources]
    entries = tomllib.loads((corpus / "hosted.toml").read_text())
    return [Program(name, HOST, unpack_crate(entry["crate"], CACHE / "sources"), entry["arguments"]) for name, entry in entries.items()]


def target_folder(program: Program, profile: str, label: str) -> Path:
    return CACHE / "target" / f"{program.folder.parent.name}-{program.folder.name}-{profile}-{label}"


def build(program: Program, profile: str, label: str, command: list[str], fresh: bool = False) -> Build:
    """When `fresh`, times the final crate and its link alone, with the dependencies built and the tool's cache empty."""
    output = target_folder(program, profile, label)
    line = ["cargo", *command, "--release", "--locked", "--target", program.target, "--bin", program.name, "--message-format=json"]
    settings = profile_variables(profile) | ({"RUSTC_BOOTSTRAP": "1"} if label in RIVALS else {})

    def once() -> Build:
        with tempfile.TemporaryFile("w+") as printed, tempfile.TemporaryFile("w+") as said:
            start = time.monotonic()
            cargo = subprocess.Popen(line, cwd=program.folder, stdout=printed, stderr=said,
                                     env={**os.environ, **settings, "CARGO_TARGET_DIR": str(output)})
            _, cargo.returncode, usage = os.wait4(cargo.pid, 0)
            seconds = time.monotonic() - start
            printed.seek(0)
            said.seek(0)
            messages, log = [json.loads(text) for text in printed if text.startswith("{")], said.read()
        if cargo.returncode:
            sys.exit(f"{log[-3000:]}\n{shlex.join(line)} failed")
        artifact = [message for message in messages if message.get("executable")][-1]
        executable = Path(artifact["executable"])
        return Build(executable, Path(artifact["target"]["src_path"]), loaded_image(executable), seconds, usage.ru_maxrss, log)

    first = once()
    if not fresh:
        return first
    for product in (first.executable.parent / "deps").glob(f"{program.name.replace('-', '_')}-*"):
        if not product.suffix:
            product.unlink()
    shutil.rmtree(output / "outline/cache", ignore_errors=True)
    return once()


def build_edited(program: Program, profile: str, label: str, command: list[str]) -> tuple[Build, Build]:
    """Builds a copy of the program, and again with one more line in `main`. Only the first build fills the cache."""
    copy = replace(program, folder=CACHE / "edited" / program.folder.parent.name / program.folder.name)
    shutil.rmtree(copy.folder, ignore_errors=True)
    shutil.copytree(program.folder, copy.folder, copy_function=shutil.copyfile, ignore=shutil.ignore_patterns("target"))
    shutil.rmtree(target_folder(program, profile, label) / "outline/cache", ignore_errors=True)
    before = build(copy, profile, label, command)
    source = before.source.read_text()
    body = source.index("{", source.index("fn main(")) + 1
    before.source.write_text(f"{source[:body]}\ncore::hint::black_box(0x1234_5678_u32);{source[body:]}")
    after = build(copy, profile, label, command)
    if after.image == before.image:
        sys.exit(f"the edit did not change {program.name}")
    return before, after


def patch_bytes(before: Build, after: Build) -> int:
    with tempfile.TemporaryDirectory() as name:
        old, new, patch = (Path(name) / file for file in ("old", "new", "patch"))
        old.write_bytes(before.image)
        new.write_bytes(after.image)
        subprocess.run(["bsdiff", old, new, patch], check=True)
        return patch.stat().st_size


def build_tuned(program: Program, profile: str) -> int:
    """The smallest that stock flags reach: code folding, LLVM's similar-function merger, best inline threshold."""
    sizes = []
    for threshold in INLINE_THRESHOLDS:
        flags = ["-Clink-arg=" + ("-Wl," if program.target == HOST else "") + "--icf=all", "-Cllvm-args=-enable-global-merge-func"]
        flags += [f"-Cllvm-args=-inline-threshold={threshold}"] if threshold else []
        command = ["build", "--config", f"target.{program.target}.rustflags={json.dumps(flags)}"]
        sizes.append(build(program, profile, f"tuned{threshold}", command).size)
    return min(sizes)


def run(program: Program, executable: Path) -> Run:
    if program.target == HOST:
        line = ["valgrind", "--tool=cachegrind", "--cache-sim=no", "--cachegrind-out-file=/dev/null", executable, *program.arguments]
    else:
        architecture = "arm" if program.target.startswith("thumb") else "riscv32"
        line = [*cargo_config(program.folder)["target"][f'cfg(target_arch = "{architecture}")']["runner"].split(), executable]
    done = subprocess.run(line, cwd=program.folder, stdin=subprocess.DEVNULL, capture_output=True, timeout=600)
    errors = done.stderr.decode(errors="replace")
    if done.returncode:
        sys.exit(f"{errors[-3000:]}\n{executable} exited with status {done.returncode}")
    count = re.search(r"(?:instructions=|I +refs: +)([\d,]+)", errors)
    stack = re.search(r"stack=(\d+)", errors)
    return Run(done.stdout, int(count[1].replace(",", "")), stack and int(stack[1]))
