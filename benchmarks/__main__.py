"""Run every benchmark in turn, each in a process of its own. Options are passed on to each."""

import subprocess
import sys
from pathlib import Path

for script in sorted(Path(__file__).parent.glob("*.py")):
    if '__name__ == "__main__"' in script.read_text(encoding="utf-8") and script.stem != "__main__":
        print(f"\n## {script.stem}", flush=True)
        subprocess.run(
            [sys.executable, "-m", f"benchmarks.{script.stem}", *sys.argv[1:]], check=True
        )
