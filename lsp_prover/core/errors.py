"""The one error that front ends show to the user."""


class CannotRun(Exception):
    """The work could not be done at all, which says nothing about the goal.

    The message names the cause and the next step. `code` is stable, such as `unbuilt-import`.
    """

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code
