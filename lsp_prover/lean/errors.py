"""Ways in which Lean gives no answer. None says anything about the goal."""

from lsp_prover.core.errors import CannotRun


class NoProbe(CannotRun):
    def __init__(self, subject: str) -> None:
        super().__init__("no-probe", f"{subject} does not compile with this Lean. Run `lsp-prover doctor`.")


class LeanFailure(Exception):
    """The message is a sentence for the user."""


class TimedOut(LeanFailure):
    def __init__(self) -> None:
        super().__init__("Lean did not answer in time.")


class Crashed(LeanFailure):
    """The process ended. The next document that is opened gets a new one."""


class ProbeFailed(LeanFailure):
    """A probe handler threw an error."""


class NotReached(ProbeFailed):
    def __init__(self) -> None:
        super().__init__("Lean does not reach this place. Fix the error above it first.")
