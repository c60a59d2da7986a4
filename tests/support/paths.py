"""Where the things under test are."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# REDOTAP_BUILD picks another build, such as build/asan.
BUILD = ROOT / os.environ.get("REDOTAP_BUILD", "build")
BINARY = BUILD / "redotap"
