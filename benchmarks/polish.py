"""What polishing gains with no model.

python -m benchmarks.polish [--mathlib PROJECT] FILE.lean ...

Every finished theorem of each file is polished, in a copy. A file that imports Mathlib is copied into PROJECT.
"""

import argparse
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

from coprover.agent.run.folder import find_run
from tests.runs import COMMAND

FIGURES = ("lines", "characters", "heartbeats", "warnings")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--mathlib", type=Path, metavar="PROJECT")
    parser.add_argument("files", nargs="+", type=Path)
    given, before, after = parser.parse_args(), Counter(), Counter()
    for file in given.files:
        text, began = file.read_text(), time.perf_counter()
        with tempfile.TemporaryDirectory(dir=given.mathlib if "import Mathlib" in text else None) as folder:
            Path(folder, "Main.lean").write_text(text)
            command = [COMMAND, "polish", "Main.lean", "--model", "tactics", "--headless", "--runs-dir", folder]
            done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
            if done.returncode:
                print(f"{file.name}: not polished. {(done.stdout + done.stderr)[-300:]}", flush=True)
                continue
            polishing = find_run(Path(folder), "last").load().polishing
        before.update({name: getattr(polishing.first, name) or 0 for name in FIGURES})
        after.update({name: getattr(polishing.best.size, name) or 0 for name in FIGURES})
        print(f"{file.name}, {time.perf_counter() - began:.0f} s. {polishing.report()}", flush=True)
    print("In all:", ", ".join(f"{name} {before[name]:,} → {after[name]:,}" for name in FIGURES))


if __name__ == "__main__":
    main()
