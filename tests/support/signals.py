"""Real signals at random moments, and a search for loops that they escape from."""

import ast
import dis
import faulthandler
import signal
import sys
import threading
import time
import traceback
from collections import defaultdict, deque
from itertools import takewhile
from queue import SimpleQueue
from types import CodeType

SECONDS_BEFORE_A_HANG = 60
HAS_TIMERS = hasattr(signal, "setitimer")  # Windows has none.
SHARE_OF_SIGINTS = 0.1 if HAS_TIMERS else 1
SHARE_TIMED = 0.1  # These actions run undisturbed, to learn how long the others will take.


def press_ctrl_c():
    """On Windows a console raises the signal on another thread, and wakes nothing that blocks."""
    if hasattr(signal, "pthread_kill"):
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
    else:
        signal.raise_signal(signal.SIGINT)


class Interrupter:
    """Raises `KeyboardInterrupt` on the main thread, by a timer's SIGALRM or another thread's SIGINT."""

    def __init__(self, rng):
        self.rng, self.durations = rng, defaultdict(lambda: deque(maxlen=8))
        self.stack = None  # Where the last signal landed, as (file, line, function), innermost first.
        self.in_finalizer = False
        self._delays, self._rearm_at = SimpleQueue(), 0
        threading.Thread(target=self._press_ctrl_c, daemon=True).start()
        sys.setswitchinterval(1e-4)  # So that the thread need not wait for a call that blocks.
        sys.unraisablehook = self._note_unraisable
        for number in (signal.SIGALRM, signal.SIGINT) if HAS_TIMERS else (signal.SIGINT,):
            signal.signal(number, self._interrupt)

    def fire_during(self, name, action):
        """Returns whether the signal came before `action` ended, and what `action` raised, if anything."""
        if time.monotonic() > self._rearm_at:  # Seldom, because it starts a thread.
            faulthandler.dump_traceback_later(SECONDS_BEFORE_A_HANG, exit=True)
            self._rearm_at = time.monotonic() + 1
        if not self.durations[name] or self.rng.random() < SHARE_TIMED:
            start = time.perf_counter()
            action()
            self.durations[name].append(time.perf_counter() - start)
            return False, None
        delay = 1e-6 + self.rng.random() * self.rng.choice(self.durations[name])
        self.stack, self.in_finalizer, missed = None, False, False
        try:
            if self.rng.random() < SHARE_OF_SIGINTS:
                self._delays.put(delay)
            else:
                signal.setitimer(signal.ITIMER_REAL, delay)
            action()
            missed = self.stack is None
            self._await_signal()
        except BaseException as error:
            if self.stack is None:
                raise
            return not missed and any("treadle" in module for module, *_ in self.stack), error
        return not missed, None

    def fault(self, error):
        """What is wrong with how the interrupt surfaced. Python prints one that lands in a finalizer."""
        if error is None:
            return None if self.in_finalizer else "the interrupt was swallowed"
        return None if type(error) is KeyboardInterrupt else f"the interrupt surfaced as {error!r}"

    def place(self):
        inner = takewhile(lambda caller: caller[2] != "fire_during", self.stack)
        return " < ".join(f"{module}:{line} {function}" for module, line, function in inner)

    def _await_signal(self):
        while self.stack is None:
            time.sleep(2e-5)

    def _interrupt(self, number, frame):
        self.stack = []
        for caller, line in traceback.walk_stack(frame):
            self.stack.append((caller.f_globals.get("__name__", ""), line, caller.f_code.co_name))
        raise KeyboardInterrupt

    def _press_ctrl_c(self):
        while True:
            time.sleep(self._delays.get())
            press_ctrl_c()

    def _note_unraisable(self, unraisable):
        if unraisable.exc_type is KeyboardInterrupt:
            self.in_finalizer = True
        else:
            sys.__unraisablehook__(unraisable)


def unprotected_jumps(code):
    handlers = dis.Bytecode(code).exception_entries
    for step in dis.get_instructions(code):
        covered = any(handler.start <= step.offset < handler.end for handler in handlers)
        if step.opname == "JUMP_BACKWARD" and not covered:
            yield code, step.positions.lineno or 0
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from unprotected_jumps(constant)


def loops_that_escape(path):
    """The lines at which an interrupt would skip an enclosing `with` or `try`, on this version of Python."""
    tree = ast.parse(path.read_text())
    loops = [
        (block, node)
        for block in ast.walk(tree)
        if isinstance(block, ast.With | ast.Try)
        for statement in block.body
        for node in ast.walk(statement)
        if isinstance(node, ast.For | ast.While) or hasattr(node, "generators")
    ]
    return [
        f"{path}:{line}"
        for code, line in unprotected_jumps(compile(tree, path, "exec"))
        if any(
            code.co_firstlineno < block.lineno and loop.lineno <= line <= loop.end_lineno
            for block, loop in loops
        )
    ]
