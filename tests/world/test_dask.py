import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[2] / "examples" / "dask_sweep.py"


def test_the_sweep_runs_on_a_local_cluster():
    pytest.importorskip("distributed")
    result = subprocess.run([sys.executable, EXAMPLE], capture_output=True, text=True, timeout=200)
    assert result.returncode == 0, result.stderr
    lifts = [float(line.split()[-2]) for line in result.stdout.splitlines()]
    assert len(lifts) == 5
    assert lifts == sorted(set(lifts))
    assert lifts[0] == pytest.approx(0, abs=1e-3)
    assert lifts[-1] > 0.7
