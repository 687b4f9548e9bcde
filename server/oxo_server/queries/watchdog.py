"""Telling a child process that has stalled from one that is only slow, as on a busy host."""

import psutil

from oxo_server.transport import stalls

CHECK_S = 0.5
IDLE_S = 4.0  # A silent process may go this long without using the CPU.
_MAX_SILENCE_S = 60.0
_MIN_CPU_S = 0.025  # A process that only wakes for its timers uses less than this.


class Watchdog:
    """Watches a process that owes us regular signs of life, each of which goes to `reset`."""

    def __init__(self, pid: int, max_cpu_s: float) -> None:
        self._pid = pid
        self._max_cpu_s = max_cpu_s
        self._heard = True

    def reset(self) -> None:
        self._heard = True

    async def wait_for_stall(self) -> str:
        """Return how the process has stalled, once it has."""
        # We count checks and read no clock, so a stop of this process too is not held against it.
        silent_s = idle_s = cpu_when_heard = cpu_when_busy = 0.0
        while True:
            cpu, wants_to_run = _activity_of(self._pid)
            if self._heard:
                self._heard, silent_s, cpu_when_heard = False, 0.0, cpu
            if not silent_s or wants_to_run or cpu - cpu_when_busy >= _MIN_CPU_S:
                idle_s, cpu_when_busy = 0.0, cpu
            if idle_s >= IDLE_S:
                return f"stalled: it was silent, and did not run, for {IDLE_S:g} s"
            if cpu - cpu_when_heard > self._max_cpu_s:
                return f"stalled: it ran for {self._max_cpu_s:.0f} s without progress"
            if silent_s >= max(_MAX_SILENCE_S, 2 * self._max_cpu_s):
                return f"stalled: it was silent for {silent_s:.0f} s"
            await stalls.sleep(CHECK_S)
            silent_s, idle_s = silent_s + CHECK_S, idle_s + CHECK_S


def _activity_of(pid: int) -> tuple[float, bool]:
    """Return a process's CPU time, and whether it is known to wait only for a core or the disk."""
    try:
        process = psutil.Process(pid)
        times, status = process.cpu_times(), process.status()
    except psutil.Error:
        return 0.0, False  # It has ended, which whoever reads its output reports.
    # On macOS, a sleeping process has the status of a running one.
    wants_to_run = psutil.LINUX and status in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)
    return times.user + times.system, wants_to_run
