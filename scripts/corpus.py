"""Builds and runs the example programs, for the scripts that measure them."""

import json
import os
import re
import shlex
import struct
import subprocess
import sys
import time
import tomllib
from dataclasses import dataclass, field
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
    size: int
    seconds: float


@dataclass
class Run:
    output: bytes
    instructions: int
    stack: int | None


def profile_variables(profile: str) -> dict[str, str]:
    return {f"CARGO_PROFILE_RELEASE_{key}": value for key, value in PROFILES[profile].items()}


def loaded_bytes(path: Path) -> int:
    elf = path.read_bytes()
    if elf[4] == 2:
        (table,), (stride, count), header = struct.unpack_from("<Q", elf, 0x28), struct.unpack_from("<HH", elf, 0x3A), "<IIQQQQ"
    else:
        (table,), (stride, count), header = struct.unpack_from("<I", elf, 0x20), struct.unpack_from("<HH", elf, 0x2E), "<IIIIII"
    sections = (struct.unpack_from(header, elf, table + index * stride) for index in range(count))
    allocated, no_bits = 2, 8
    return sum(size for _, kind, flags, _, _, size in sections if flags & allocated and kind != no_bits)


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


def build(program: Program, profile: str, label: str, command: list[str], fresh: bool = False) -> Build:
    """Times the final crate and its link alone when `fresh`; the dependencies are built beforehand."""
    output = CACHE / "target" / f"{program.folder.parent.name}-{program.folder.name}-{profile}-{label}"
    line = ["cargo", *command, "--release", "--locked", "--target", program.target, "--bin", program.name, "--message-format=json"]
    settings = profile_variables(profile) | ({"RUSTC_BOOTSTRAP": "1"} if label in RIVALS else {})

    def once() -> Build:
        start = time.monotonic()
        done = subprocess.run(line, cwd=program.folder, capture_output=True, text=True,
                              env={**os.environ, **settings, "CARGO_TARGET_DIR": str(output)})
        if done.returncode:
            sys.exit(f"{done.stderr[-3000:]}\n{shlex.join(line)} failed")
        messages = (json.loads(text) for text in done.stdout.splitlines() if text.startswith("{"))
        executable = Path([message["executable"] for message in messages if message.get("executable")][-1])
        return Build(executable, loaded_bytes(executable), time.monotonic() - start)

    first = once()
    if not fresh:
        return first
    for product in (first.executable.parent / "deps").glob(f"{program.name.replace('-', '_')}-*"):
        if not product.suffix:
            product.unlink()
    return once()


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
