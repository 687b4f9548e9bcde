"""What macOS does differently, shown with fakes of it. They follow its manuals and its source."""

import ctypes
import resource
import socket
import sys
from unittest.mock import MagicMock, Mock

import psutil
import pytest

import tasks
from oxo_cli import serve
from oxo_cli.process import allow_open_files, prepare_process
from oxo_clients.connecting import Connector
from oxo_server.executors import processes
from oxo_server.serve.settings import Settings
from oxo_server.serve.web_process import WebProcess
from oxo_server.transport.listening import keep_alive

UNLIMITED = resource.RLIM_INFINITY


@pytest.fixture
def idle_option(monkeypatch):
    """Give the option for the keep-alive idle time only the name that it has on macOS."""
    if hasattr(socket, "TCP_KEEPIDLE"):
        monkeypatch.setattr(socket, "TCP_KEEPALIVE", socket.TCP_KEEPIDLE, raising=False)
        monkeypatch.delattr(socket, "TCP_KEEPIDLE")
    return socket.IPPROTO_TCP, socket.TCP_KEEPALIVE


def test_the_server_the_web_page_and_clients_set_the_keep_alive_idle_time(idle_option):
    with socket.socket() as connection:
        keep_alive(connection)
        assert connection.getsockopt(*idle_option) == 60
    with WebProcess(Settings(port=0), public=False).listener as listener:
        connector = Connector(f"127.0.0.1:{listener.getsockname()[1]}")
        with connector.connect_tcp() as client, listener.accept()[0] as browser:
            assert client.getsockopt(*idle_option) == 20
            assert browser.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE)
            assert browser.getsockopt(*idle_option) == 60


class FakeLimits:
    """A limit on open files, with a highest value that is accepted, and one that is enforced."""

    def __init__(self, monkeypatch, soft, hard, accepted, enforced):
        self.soft, self.hard, self.accepted = soft, hard, accepted
        monkeypatch.setattr(resource, "getrlimit", lambda _: (self.soft, self.hard))
        monkeypatch.setattr(resource, "setrlimit", self.set)
        libc = Mock(getdtablesize=lambda: min(self.soft, enforced))
        monkeypatch.setattr(ctypes, "CDLL", lambda _: libc)

    def set(self, _, limits):
        assert limits[1] == self.hard
        if limits[0] > self.accepted:
            raise ValueError("current limit exceeds maximum limit")
        self.soft = limits[0]


@pytest.mark.parametrize(
    ("soft", "hard", "accepted", "enforced", "at_start", "in_force"),
    [
        (256, UNLIMITED, 10_240, 10_240, 10_240, 10_240),
        (256, UNLIMITED, 10**9, 24_576, 65_536, 24_576),
        (256, UNLIMITED, 0, 256, 256, 256),
        (1024, 4096, 4096, 4096, 4096, 4096),
        (1024, 524_288, 524_288, 524_288, 65_536, 100_000),
        (200_000, 524_288, 524_288, 524_288, 200_000, 200_000),
    ],
    ids=["older macOS", "newer macOS", "refused", "low hard limit", "high hard limit", "enough"],
)
def test_the_limit_on_open_files_goes_as_high_as_it_may(
    monkeypatch, soft, hard, accepted, enforced, at_start, in_force
):
    limits = FakeLimits(monkeypatch, soft, hard, accepted, enforced)
    prepare_process()
    assert limits.soft == at_start
    assert allow_open_files(100_000) == in_force


@pytest.mark.parametrize(("accepted", "warned"), [(10_240, [10_240]), (24_576, [])])
def test_a_server_warns_if_its_connections_exceed_that_limit(monkeypatch, accepted, warned):
    FakeLimits(monkeypatch, 256, UNLIMITED, accepted, accepted)
    monkeypatch.setattr(serve, "log", log := Mock())
    monkeypatch.setattr(serve, "trio", Mock())
    monkeypatch.setattr(serve, "logging_to_stderr", MagicMock())
    serve.serve()
    assert [warning.kwargs["allowed"] for warning in log.warning.call_args_list] == warned


def test_the_real_limit_on_open_files_is_read():
    assert 64 <= allow_open_files(64) <= resource.getrlimit(resource.RLIMIT_NOFILE)[0]


def test_a_worker_that_is_exiting_may_deny_access(monkeypatch):
    monkeypatch.setattr(psutil, "Process", Mock(side_effect=psutil.AccessDenied))
    assert processes._cpu_seconds(1) is None


def test_an_intel_mac_is_told_which_pythons_it_can_use(monkeypatch):
    def check(machine, version):
        with monkeypatch.context() as mac:
            mac.setattr(tasks, "sys", Mock(platform="darwin", version_info=version, exit=sys.exit))
            mac.setattr(tasks.platform, "machine", lambda: machine)
            tasks.check_python()

    check("x86_64", (3, 13, 9))
    check("arm64", (3, 14, 0))
    with pytest.raises(SystemExit, match=r"Intel Mac, Numba needs Python 3\.11, 3\.12 or 3\.13"):
        check("x86_64", (3, 14, 0))
