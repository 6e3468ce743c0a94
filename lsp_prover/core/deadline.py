"""A moment by which work must end."""

import time
from dataclasses import dataclass
from typing import Self


@dataclass(frozen=True, order=True)
class Deadline:
    at: float

    @classmethod
    def after(cls, seconds: float) -> Self:
        return cls(time.monotonic() + seconds)

    @property
    def remaining(self) -> float:
        return max(0.0, self.at - time.monotonic())

    @property
    def passed(self) -> bool:
        return self.remaining == 0

    def within(self, seconds: float) -> "Deadline":
        """This deadline, or `seconds` from now if that is sooner."""
        return min(self, Deadline.after(seconds))
