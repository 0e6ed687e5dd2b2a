"""Attempts as submitit jobs, on a file system that the nodes share."""

import asyncio
import getpass
import logging
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

import submitit
from submitit.core.utils import FailedJobError
from submitit.helpers import DelayedSubmission

from coprover.agent.client.nursery import Nursery
from coprover.agent.client.remote import tell
from coprover.agent.scheduling.scheduler import Job
from coprover.agent.scheduling.supervisor import CALLED_OFF, POLL_SECONDS, Assignment, Supervisor
from coprover.lean.errors import EnvironmentFault

QUEUE_SECONDS = 5
REQUEUE_SECONDS = 3
SBATCH_DEFAULTS = {"job_name": "coprover", "cpus_per_task": "2", "mem": "8G"}
JOB_MINUTES = 240
"""Short enough for most partitions. At the limit a job is requeued, and its attempt goes on."""
REQUEUES = 10_000


class OnNode:
    """What a job runs."""

    def __init__(self, order: Assignment) -> None:
        self._order = order
        self._sitting: Supervisor | None = None

    def __call__(self) -> None:
        ending = threading.Event()
        # submitit ignores SIGTERM, and the engine would go on spending in a job that is being ended.
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: ending.set())
        self._sitting = Supervisor(self._order, Nursery())
        while not (self._sitting.done() or ending.is_set()):
            time.sleep(POLL_SECONDS)
        if ending.is_set():
            self._stop()
            # On some clusters, pre-emption follows SIGTERM with the signal on which submitit requeues.
            time.sleep(REQUEUE_SECONDS)
            sys.exit(128 + signal.SIGTERM)

    def checkpoint(self) -> DelayedSubmission:
        """Called by submitit before it requeues the job. The journal is the checkpoint."""
        self._stop()
        return DelayedSubmission(OnNode(self._order))

    def _stop(self) -> None:
        if self._sitting:
            self._sitting.cancel()
            self._sitting.wait()


class Cluster:
    def __init__(self, folder: Path, kind: Literal["slurm", "local"], sbatch: dict[str, str]) -> None:
        """`local` is submitit's stand-in for a cluster. `sbatch` holds that command's long options."""
        logging.getLogger("submitit").setLevel(logging.ERROR)
        self._queue = _Queue() if kind == "slurm" else None
        self._folder = folder
        try:
            self._executor = submitit.AutoExecutor(folder, cluster=kind, **{f"{kind}_max_num_timeout": REQUEUES})
        except RuntimeError:
            raise EnvironmentFault("Slurm's `srun` is not on the PATH. Run this on a login node.") from None
        options = SBATCH_DEFAULTS | {name.lstrip("-").replace("-", "_"): value for name, value in sbatch.items()}
        if "mem_per_cpu" in options:
            del options["mem"]
        self._executor.update_parameters(timeout_min=JOB_MINUTES, slurm_additional_parameters=options)

    def submit(self, order: Assignment) -> Job:
        try:
            job = self._executor.submit(OnNode(order))
        except FailedJobError as refusal:
            raise EnvironmentFault(f"Slurm refused the job. {str(refusal).strip()}\nSee --slurm NAME=VALUE.") from None
        if self._queue:
            (order.run.path / "slurm-job").write_text(job.job_id)
            self._queue.add(job.job_id)
        return _ClusterJob(job, order, self._queue)

    def rejoin(self, order: Assignment) -> Job | None:
        with suppress(FileNotFoundError):
            if self._queue and self._queue.holds(number := (order.run.path / "slurm-job").read_text()):
                return _ClusterJob(submitit.SlurmJob(self._folder, number), order, self._queue)
        return Supervisor(order, Nursery()) if order.run.has_engine() else None


class _Queue:
    """submitit learns of a job's end from `sacct`, which a cluster without accounting does not have."""

    def __init__(self) -> None:
        self._jobs = self._ask()
        self._asked_at = time.monotonic()

    def add(self, job: str) -> None:
        self._jobs.add(job)

    def holds(self, job: str) -> bool:
        if time.monotonic() > self._asked_at + QUEUE_SECONDS:
            # While the controller is away, its jobs go on.
            with suppress(EnvironmentFault):
                self._jobs = self._ask()
            self._asked_at = time.monotonic()
        return job in self._jobs

    @staticmethod
    def _ask() -> set[str]:
        command = ["squeue", "--all", "--noheader", "--format=%i", f"--user={getpass.getuser()}"]
        try:
            return set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split())
        except FileNotFoundError:
            raise EnvironmentFault("Slurm's `squeue` is not on the PATH. Run this on a login node.") from None
        except subprocess.CalledProcessError as failure:
            raise EnvironmentFault(f"Slurm does not answer: {failure.stderr.strip()}") from None


class _ClusterJob:
    def __init__(self, job: "submitit.Job[Any]", order: Assignment, queue: _Queue | None) -> None:
        self._job, self._run, self._queue = job, order.run, queue

    def done(self) -> bool:
        if self._queue is None:
            return self._job.done()
        return not self._queue.holds(self._job.job_id)

    def cancel(self) -> None:
        # submitit's local executor kills a job a second after it is cancelled, which a busy machine may not outrun.
        asyncio.run(tell(self._run, CALLED_OFF))
        self._job.cancel(check=False)
