import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SHARED = Path(os.environ.get("MISHEARD_TEST_DATA") or ROOT.parent / "shared" / "data")
