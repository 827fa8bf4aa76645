"""Wall time and peak memory of a whole process."""

import os
import platform
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

COMMAND = Path(sys.executable).with_name("pca-strategies")


class Timing(NamedTuple):
    """One run of one process. `megabytes` is the peak of its largest process."""

    seconds: float
    megabytes: float
    output: str


def time_process(arguments: list[str | Path]) -> Timing:
    """Run a command to its end. Its failure ends the benchmark."""
    began = time.perf_counter()
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        output = process.stdout.read().strip()
        _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - began
    if status:
        sys.exit(f"failed: {' '.join(map(str, arguments))}")
    return Timing(seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6, output)


def describe_machine() -> str:
    """One line to quote beside the figures."""
    return f"{os.cpu_count()} cores, {platform.machine()} {platform.system()}, Python {platform.python_version()}"
