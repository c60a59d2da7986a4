"""Waits for a condition instead of sleeping."""

import os
import time

PATIENCE = int(os.environ.get("REDOTAP_TEST_PATIENCE", "60"))


def wait_until(condition, what="the condition", timeout=PATIENCE):
    """Gives the condition's first true result. `what` may be a function, for the message."""
    deadline, pause = time.monotonic() + timeout, 0.005
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"timed out waiting for {what() if callable(what) else what}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.1)
    return result
