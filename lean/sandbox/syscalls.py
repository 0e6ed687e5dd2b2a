"""The seccomp filters of the Linux sandboxes."""

import ctypes
import errno
import fcntl
import os
import sys
import tempfile
import termios
from collections.abc import Callable
from functools import cache
from typing import Literal

from coprover.lean.sandbox.base import Unavailable

# What Lean, its SAT solver and a shell need. Left out on purpose: sockets, ptrace, keyrings, io_uring, System V IPC,
# mounts, and all that changes a file's mode, owner, times or attributes, which Landlock does not govern.
_ALLOWED = """
    read readv pread64 preadv write writev pwrite64 pwritev lseek sendfile splice copy_file_range close close_range
    dup dup2 dup3 pipe pipe2 flock fsync fdatasync ftruncate fadvise64 getdents getdents64 getcwd chdir fchdir umask
    stat lstat fstat newfstatat statx statfs fstatfs access faccessat faccessat2 readlink readlinkat
    mkdir mkdirat rmdir unlink unlinkat rename renameat renameat2 symlink symlinkat
    brk mmap munmap mremap mprotect madvise msync mincore membarrier getcpu
    fork vfork execve exit exit_group wait4 waitid arch_prctl set_tid_address set_robust_list rseq
    futex futex_waitv sched_yield sched_getaffinity sched_getparam sched_getscheduler getpriority
    rt_sigaction rt_sigprocmask rt_sigreturn rt_sigsuspend rt_sigtimedwait sigaltstack restart_syscall pause alarm
    poll ppoll select pselect6 epoll_create1 epoll_ctl epoll_wait epoll_pwait epoll_pwait2 eventfd2
    timerfd_create timerfd_settime setitimer nanosleep clock_nanosleep clock_gettime clock_getres gettimeofday time
    getpid getppid gettid getpgrp getpgid getsid getuid geteuid getgid getegid getresuid getresgid getgroups
    getrlimit setrlimit getrusage times sysinfo uname getrandom
"""
_SIGNALS = "kill tkill tgkill"
_NEW_NAMESPACES = 0x7E020000
_PR_SET_NAME, _PR_SET_SECCOMP, _PR_SET_NO_NEW_PRIVS, _FILTER_MODE = 15, 22, 38, 2

Strictness = Literal["stay in the group", "confined", "confined, without signals"]


@cache
def program(strictness: Strictness) -> bytes:
    """A compiled filter. Under each, leaving the process group does nothing, so one signal ends all descendants."""
    try:
        import pyseccomp as seccomp
    except (ImportError, RuntimeError, OSError):
        raise Unavailable(
            "libseccomp is missing. Install the system's `libseccomp2` or `libseccomp` package."
        ) from None

    confined = strictness != "stay in the group"
    # The C library falls back on an older call when a newer one seems not to exist.
    rules = seccomp.SyscallFilter(seccomp.ERRNO(errno.ENOSYS) if confined else seccomp.ALLOW)
    for name in ("setsid", "setpgid"):
        rules.add_rule(seccomp.ERRNO(0), name)

    def allow(name: str, *conditions: object) -> None:
        if seccomp.resolve_syscall(seccomp.Arch.NATIVE, name) >= 0:
            rules.add_rule(seccomp.ALLOW, name, *conditions)

    if confined:
        for name in (_ALLOWED + _SIGNALS if strictness == "confined" else _ALLOWED).split():
            allow(name)
        allow("clone", seccomp.Arg(0, seccomp.MASKED_EQ, _NEW_NAMESPACES, 0))
        allow("prctl", seccomp.Arg(0, seccomp.EQ, _PR_SET_NAME))
        allow("prlimit64", seccomp.Arg(0, seccomp.EQ, 0))
        allow("setpriority", seccomp.Arg(0, seccomp.EQ, os.PRIO_PROCESS), seccomp.Arg(1, seccomp.EQ, 0))
        for request in (termios.TCGETS, termios.FIONREAD, termios.FIONBIO, termios.FIOCLEX):
            allow("ioctl", seccomp.Arg(1, seccomp.EQ, request))
        for command in ("DUPFD", "DUPFD_CLOEXEC", "GETFD", "SETFD", "GETFL", "SETFL"):
            allow("fcntl", seccomp.Arg(1, seccomp.EQ, getattr(fcntl, f"F_{command}")))
        # Before Linux 6.2, Landlock lets a file that is opened only for reading be emptied.
        for name, flags in (("open", 1), ("openat", 2)):
            for mask, value in ((os.O_TRUNC, 0), (os.O_ACCMODE, os.O_WRONLY), (os.O_ACCMODE, os.O_RDWR)):
                allow(name, seccomp.Arg(flags, seccomp.MASKED_EQ, mask, value))
    with tempfile.TemporaryFile() as file:
        rules.export_bpf(file)
        file.seek(0)
        return file.read()


def optional_program(strictness: Strictness) -> bytes | None:
    try:
        return program(strictness) if sys.platform == "linux" else None
    except Unavailable:
        return None


class _Program(ctypes.Structure):
    _fields_ = (("instructions", ctypes.c_ushort), ("code", ctypes.c_char_p))


def loader(code: bytes) -> Callable[[], None]:
    """A function that puts its caller under the filter `code`, for good."""
    prctl = ctypes.CDLL(None, use_errno=True).prctl
    prctl.argtypes = (ctypes.c_int, *[ctypes.c_ulong] * 4)
    loaded = _Program(len(code) // 8, code)

    def load() -> None:
        if prctl(_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) or prctl(
            _PR_SET_SECCOMP, _FILTER_MODE, ctypes.addressof(loaded), 0, 0
        ):
            raise OSError(ctypes.get_errno(), "seccomp")

    return load
