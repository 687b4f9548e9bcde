"""Starting `oxo serve` quickly, by forking a process that has already imported it.

Importing the server takes half a second, which is longer than most of its tests do. The fork is a
real process, with its own sockets, signals and children.
"""

import multiprocessing
import os
from contextlib import contextmanager, redirect_stdout

from oxo_cli import main

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["oxo_cli.serve"])


class ForkedProcess:
    """The part of `subprocess.Popen` that the tests use on a server."""

    def __init__(self, process, stdout):
        self._process, self.pid, self.stdout = process, process.pid, stdout
        self.kill, self.terminate = process.kill, process.terminate

    def send_signal(self, number):
        os.kill(self.pid, number)

    def wait(self):
        self._process.join()
        return self._process.exitcode


def _run(arguments, stdout, log_path):
    os.set_inheritable(stdout.fileno(), False)
    os.dup2(os.open(log_path, os.O_WRONLY | os.O_CREAT | os.O_APPEND), 2)
    with open(stdout.fileno(), "w", closefd=False) as file, redirect_stdout(file):
        main(arguments)


@contextmanager
def forked_oxo(*arguments, log_path):
    """Run `oxo` during the block, with its standard error added to a file."""
    reader, writer = _CONTEXT.Pipe(duplex=False)
    with reader, open(reader.fileno(), closefd=False) as stdout:
        process = _CONTEXT.Process(target=_run, args=(list(map(str, arguments)), writer, log_path))
        with writer:
            process.start()
        try:
            yield ForkedProcess(process, stdout)
        finally:
            process.kill()
            process.join()
