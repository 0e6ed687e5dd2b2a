"""The screen's speed on a small run and on a very long one: `python -m benchmarks.ui`.

The installed command runs in a pseudo-terminal of 120x40, and every time is taken on the terminal's side.
Keys are timed while a real engine streams a reply from a scripted server.
"""

import os
import signal
import statistics
import sys
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path

import psutil

from benchmarks.long_journal import write_long_run
from coprover.agent.run.folder import RunFolder
from coprover.agent.run.protocol import Interrupt
from tests.runs import Engine
from tests.scripted import Gate, ScriptedServer, think
from tests.tui.terminal import Terminal

SIZES = {"small": (2, 10, 60), "large": (1100, 50, 7000)}
"""Iterations, turns in each, and lines of the file."""
ATTACHES = 7
KEYS = 80
KEY_PAUSE_SECONDS = 0.083
IDLE_SECONDS = 10
UP, DOWN, END, ESCAPE = "\x1b[A", "\x1b[B", "\x1b[F", "\x1b"
# Each is new to the screen, so its arrival there is the key being painted.
UNSEEN_LETTERS = [chr(0x410 + number) for number in range(KEYS)]
BARE_APP = """
from textual.app import App
from textual.widgets import TextArea

class Bare(App):
    def compose(self):
        yield TextArea("ready")

Bare().run()
"""


def attach(run: RunFolder) -> Terminal:
    return Terminal("attach", run.path, cwd=run.path.parent.parent)


def bare_first_frame() -> float:
    began = time.perf_counter()
    with Terminal("-c", BARE_APP, program=sys.executable, cwd=tempfile.gettempdir()) as terminal:
        terminal.expect("ready")
        return time.perf_counter() - began


def first_frame(run: RunFolder) -> dict[str, float]:
    """Until the end of the file and the last row are on screen."""
    began = time.perf_counter()
    with attach(run) as terminal:
        terminal.expect("-- step")
        terminal.expect("ended")
        seconds, viewer = time.perf_counter() - began, psutil.Process(terminal.process.pid)
        terminal.read(1)
        figures = {"first frame (s)": seconds, "memory (MB)": viewer.memory_info().rss / 1e6}
    return figures | {"first frame / a bare app's": seconds / bare_first_frame()}


def idle_load(terminal: Terminal) -> float:
    terminal.read(4)
    viewer = psutil.Process(terminal.process.pid)
    viewer.cpu_percent()
    terminal.read(IDLE_SECONDS)
    return viewer.cpu_percent()


def slowest_keys(terminal: Terminal, presses: Iterable[tuple[str, str]]) -> float:
    """The 95th percentile, in milliseconds, from a key to the text that it should paint."""
    times = []
    for key, painted in presses:
        terminal.read(KEY_PAUSE_SECONDS)
        began = time.perf_counter()
        terminal.type(key)
        terminal.expect(painted)
        times.append(time.perf_counter() - began)
    return statistics.quantiles(times, n=20)[-1] * 1000


def live_figures(run: RunFolder) -> dict[str, float]:
    engine, figures = Engine(run), {}
    # Fifty pieces a second, for as long as the keys take.
    streaming = think("Perhaps the witness is seven times n. " * 4000).slowly(0.02)
    with ScriptedServer([streaming, think("Silence.").held(Gate())]) as server:
        began = time.perf_counter()
        engine.resume(base_url=server.url(), tools="file")
        figures["resuming the engine (s)"] = time.perf_counter() - began
        try:
            # Lean checks the whole file first.
            server.wait_for_request(1, timeout=1800)
            with attach(run) as terminal:
                terminal.expect("Perhaps the witness")
                rows = sum(chapter.rows for chapter in engine.state.chapters)
                terminal.type("3")
                places = [(UP, rows - step) for step in range(1, KEYS // 2 + 1)]
                places += [(DOWN, rows - step) for step in range(KEYS // 2 - 1, 0, -1)]
                moves = [(key, f"{place}/{rows}") for key, place in places]
                figures["key in the tool calls, p95 (ms)"] = slowest_keys(terminal, moves)
                terminal.type(f"e{END}")
                terminal.expect("editing")
                typing = [(letter, letter) for letter in UNSEEN_LETTERS]
                figures["key in the editor, p95 (ms)"] = slowest_keys(terminal, typing)
                engine.send(Interrupt())
                terminal.expect("PAUSED")
                terminal.type(ESCAPE)
                terminal.expect("Throw it away")
                terminal.type("3")
                figures["idle, paused (% of a core)"] = idle_load(terminal)
                terminal.type("c")
                terminal.expect("asking the model")
                figures["idle, awaiting a reply (%)"] = idle_load(terminal)
        finally:
            engine.kill(signal.SIGTERM)
    return figures


def main() -> None:
    with tempfile.TemporaryDirectory() as home:
        runs = {name: write_long_run(Path(tempfile.mkdtemp(dir=home)), *size) for name, size in SIZES.items()}
        # The two take turns, so that a busy moment slows both.
        samples = [{name: first_frame(run) for name, run in runs.items()} for _ in range(ATTACHES + 1)][1:]
        results = {
            name: {measure: statistics.median(each[name][measure] for each in samples) for measure in samples[0][name]}
            | live_figures(run)
            for name, run in runs.items()
        }
    print(f"{os.cpu_count()} cores, load {os.getloadavg()[1]:.1f} over the last five minutes")
    print(f"{'':34}{'small':>9}{'large':>9}{'ratio':>9}")
    for measure, small in results["small"].items():
        large = results["large"][measure]
        print(f"{measure:34}{small:9.2f}{large:9.2f}{large / small if small else float('nan'):9.2f}")


if __name__ == "__main__":
    main()
