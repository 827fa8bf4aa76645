"""The installed command, as a process of its own."""

import subprocess
import sys
import time
from pathlib import Path

import pytest

COMMAND = Path(sys.executable).with_name("pca-strategies")

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="uses /proc, signals and resource limits")


def command(*arguments, **options):
    return subprocess.run([COMMAND, *arguments], capture_output=True, text=True, check=False, **options)


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.002)
    return found
