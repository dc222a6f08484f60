"""Worker threads."""

from _thread import start_new_thread
from collections.abc import Callable
from queue import SimpleQueue
from threading import Thread

from treadle.tasks.interrupts import SafeLock

Job = Callable[[], None]


class Pool:
    """Calls jobs on its threads, in the order given.

    `ThreadPoolExecutor.submit` takes locks in Python code, where Ctrl-C can leave one held for good.
    """

    def __init__(self, workers: int, role: str) -> None:
        self._workers, self._role = workers, role
        self._jobs: SimpleQueue[Job | None] = SimpleQueue()
        self._lock = SafeLock()  # The collector may call `stop` in the middle of `submit`.
        self._stopped = False
        self._threads: list[Thread] = []

    def start(self) -> None:
        """`Thread.start` takes locks in Python code too, so it is called on a thread that gets no signals."""
        outcome: SimpleQueue[BaseException | None] = SimpleQueue()
        try:
            start_new_thread(self._start_threads, (outcome,))
            if (error := outcome.get()) is not None:
                raise error
        except BaseException:
            self.stop()
            raise

    def submit(self, job: Job) -> bool:
        """False if the pool has stopped, so that the job will not run."""
        with self._lock:
            if not self._stopped:
                self._jobs.put(job)
            return not self._stopped

    def stop(self) -> None:
        """Lets the threads end once they have done the jobs already given."""
        with self._lock:
            self._stopped = True
            self._jobs.put(None)

    def join(self, timeout: float | None = None) -> None:
        for thread in self._threads:
            thread.join(timeout)

    def _start_threads(self, outcome: SimpleQueue[BaseException | None]) -> None:
        try:
            for number in range(self._workers):
                thread = Thread(target=self._serve, name=f"treadle-{self._role}-{number}", daemon=True)
                thread.start()
                self._threads.append(thread)
        except BaseException as error:
            outcome.put(error)
        else:
            outcome.put(None)

    def _serve(self) -> None:
        while (job := self._jobs.get()) is not None:
            job()
            del job  # An idle thread must not keep a run, and so its solvers, alive.
        self._jobs.put(None)  # For the next thread.
