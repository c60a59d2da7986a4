"""Failures that a test asks for."""

import re
from dataclasses import dataclass, field
from random import Random

CALLS = ("listener", "connect", "execute", "fetch", "commit", "rollback", "ping", "any")
ACTIONS = ("error", "drop", "hang", "freeze")


@dataclass(eq=False)
class Fault:
    """docs/simulator.md describes the fields."""

    call: str = "any"
    action: str = "error"
    code: int | list[int] = 0
    message: str = ""
    match: str = ""
    user: str = "REDOTAP"
    skip: int = 0
    times: int = 1
    after_rows: int = 0
    probability: float = 1.0
    seed: int = 0
    seconds: float = 0.0
    fired: int = 0
    _random: Random = field(init=False)

    def __post_init__(self) -> None:
        if self.call not in CALLS or self.action not in ACTIONS:
            raise ValueError(f"call must be one of {CALLS}, and action one of {ACTIONS}")
        if self.action == "error" and not self.code:
            raise ValueError("an error needs a code")
        self._random = Random(self.seed)

    def fires(self, call: str, user: str, sql: str, rows: int) -> bool:
        """Decides on one call. `rows` counts those of the cursor, with this fetch's."""
        if self.call not in (call, "any") or 0 < self.times <= self.fired:
            return False
        if self.after_rows and rows <= self.after_rows:
            return False
        if not (re.search(self.user, user) or self.call == "listener"):
            return False
        if not re.search(self.match, sql, re.IGNORECASE | re.DOTALL):
            return False
        self.skip -= 1
        if self.skip >= 0 or self._random.random() >= self.probability:
            return False
        self.fired += 1
        return True

    def error_code(self) -> int:
        return self._random.choice(self.code) if isinstance(self.code, list) else self.code
