"""Runs each cmocka program, which sit beside their modules as *_test.c."""

import subprocess

import pytest
from support.paths import BUILD, ROOT

PROGRAMS = sorted(source.stem for source in (ROOT / "src").rglob("*_test.c"))


@pytest.mark.parametrize("program", PROGRAMS)
def test_unit_program(program):
    result = subprocess.run(
        [BUILD / "unit" / program], cwd=ROOT, capture_output=True, text=True, errors="replace"
    )
    assert result.returncode == 0, result.stdout + result.stderr
