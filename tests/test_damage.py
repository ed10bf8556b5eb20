import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on memory")
def test_damage_to_any_file_gives_a_result_or_a_sentence_soon_and_within_a_memory_cap():
    done = subprocess.run(
        [sys.executable, "-m", "tests.damage"], cwd=Path(__file__).parents[1], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert int(done.stdout.split()[0]) > 1000
