"""What every worker process of ours has in common."""

import multiprocessing
import os
import signal
import sys
import threading
import time

_WATCH_SECONDS = 0.5


def can_have_workers() -> bool:
    """A daemon, such as a worker of a `multiprocessing.Pool`, may not start processes."""
    return not multiprocessing.current_process().daemon


def can_fork() -> bool:
    """Whether a worker can start as a copy of this process, which spares it a second of imports."""
    return sys.platform == "linux" and can_have_workers()  # elsewhere, system libraries do not survive a fork


def become_worker(parent: int) -> None:
    """Leave Ctrl-C to the process `parent`, and end when it does, however it ends."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)

    def die_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(_WATCH_SECONDS)
        os._exit(1)

    if os.name == "posix":  # Windows never tells an orphan that it is one
        threading.Thread(target=die_with_parent, daemon=True).start()
