"""The filter of system calls that bubblewrap applies to a bot. libseccomp compiles it.

Namespaces hide files, processes and the network. This closes what they leave open: ways to leave
one's core or process group, to hold memory that no cap counts, and to keep something for later.
"""

import ctypes
import errno
import os
from functools import cache

from oxo_server.errors import SandboxError

_ALLOW, _FAIL_WITH = 0x7FFF0000, 0x00050000
_EQUAL, _GREATER, _MASKED_EQUAL = 4, 6, 7
_UNKNOWN_CALL = -1
_CLONE_NEWUSER = 0x10000000

# These report success and do nothing, since ordinary programs would stop at an error.
_IGNORED = ("sched_setaffinity", "setsid", "setpgid")
# These seem not to exist, so that libraries fall back on older calls.
_ABSENT = (
    *("clone3", "unshare", "setns"),  # With a namespace of its own, a bot could mount file systems.
    *("memfd_create", "memfd_secret", "shmget", "msgget", "semget", "mq_open"),  # Uncounted memory.
    *(
        "add_key",
        "keyctl",
        "request_key",
    ),  # The organiser's keyring is inherited, and outlives a game.
    *("ptrace", "process_vm_readv", "process_vm_writev", "pidfd_getfd"),
    *("io_uring_setup", "bpf", "perf_event_open", "userfaultfd", "syslog"),
)
# Other families, such as that of a virtual machine's host, are not confined by a network namespace.
_SOCKET_FAMILIES = (1, 2, 10, 16)  # On Linux, these are Unix, IPv4, IPv6 and netlink.


class _Comparison(ctypes.Structure):
    _fields_ = (
        ("argument", ctypes.c_uint),
        ("operator", ctypes.c_int),
        ("first", ctypes.c_uint64),
        ("second", ctypes.c_uint64),
    )


@cache
def compiled_filter() -> bytes:
    """Return the filter for this machine's processor, or raise a SandboxError."""
    try:
        library = ctypes.CDLL("libseccomp.so.2")
    except OSError as error:
        raise SandboxError(f"libseccomp is not installed ({error})") from None
    library.seccomp_init.restype = ctypes.c_void_p
    context = ctypes.c_void_p(library.seccomp_init(ctypes.c_uint32(_ALLOW)))

    def check(status: int, what: str) -> None:
        if status < 0:
            raise SandboxError(f"libseccomp refuses {what}: {os.strerror(-status)}")

    def refuse(name: str, error: int, *conditions: _Comparison) -> None:
        # An older libseccomp does not know the newest calls.
        if (call := library.seccomp_syscall_resolve_name(name.encode())) != _UNKNOWN_CALL:
            array = (_Comparison * len(conditions))(*conditions)
            action = ctypes.c_uint32(_FAIL_WITH | error)
            check(library.seccomp_rule_add_array(context, action, call, len(array), array), name)

    try:
        for name in _IGNORED:
            refuse(name, 0)
        for name in _ABSENT:
            refuse(name, errno.ENOSYS)
        refuse("clone", errno.EPERM, _Comparison(0, _MASKED_EQUAL, _CLONE_NEWUSER, _CLONE_NEWUSER))
        refuse("socket", errno.EAFNOSUPPORT, _Comparison(0, _GREATER, max(_SOCKET_FAMILIES)))
        for family in set(range(max(_SOCKET_FAMILIES))) - set(_SOCKET_FAMILIES):
            refuse("socket", errno.EAFNOSUPPORT, _Comparison(0, _EQUAL, family))
        with os.fdopen(os.memfd_create("seccomp"), "rb") as file:
            check(library.seccomp_export_bpf(context, file.fileno()), "to compile the filter")
            file.seek(0)
            return file.read()
    finally:
        library.seccomp_release(context)
