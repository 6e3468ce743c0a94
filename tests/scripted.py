"""A model server on loopback that speaks all three wire formats and answers from a script.

    with ScriptedModel() as model:
        model.script("prover", call("submit", proof="rfl"), call("submit", proof="omega"))
        ...  # run anything with the model "anthropic:claude-sonnet-5-6", "openai:gpt-6.2-sol" or "local:x"
        assert "error" in model.requests[1].last

Inside the block the SDKs' variables point here; `model.environment` has them for a child process.
"""

import os
import threading
from collections.abc import Callable
from dataclasses import dataclass
from unittest import mock

from benchmarks.loopback import Answer, LoopbackModel, Seen

KEY = "sk-scripted-0123456789"
MODELS = ["anthropic:claude-sonnet-5-6", "openai:gpt-6.2-sol", "local:scripted"]


def call(tool, /, **arguments):
    """Join several with `+`."""
    return Answer(calls=((tool, arguments),))


def say(text):
    return Answer(text=text)


def give_up(summary, **more):
    return call("give_up", **{"summary": summary, "outcome": "hard", "scope": "local", **more})


def http_error(status, message="scripted failure"):
    return Answer(text=message, status=status)


@dataclass
class _Rule:
    matches: Callable[[Seen], bool]
    steps: list
    forever: bool
    by_turn: bool


class ScriptedModel(LoopbackModel):
    def __init__(self):
        super().__init__(self._answer)
        self.requests: list[Seen] = []
        self.unscripted: list[Seen] = []
        self.closing = threading.Event()
        self._rules: list[_Rule] = []
        self._lock = threading.Lock()
        self.environment = {
            "ANTHROPIC_BASE_URL": self.url,
            "ANTHROPIC_API_KEY": KEY,
            "OPENAI_BASE_URL": f"{self.url}/v1",
            "OPENAI_API_KEY": KEY,
        }
        self._variables = mock.patch.dict(os.environ, self.environment)

    def script(self, role, *steps, about="", model="", forever=False, by_turn=False):
        """Answers requests whose system prompt begins `# ROLE` ("" for any), and whose task names `about`.

        A step is an `Answer`, or a function from the request to one, which may block. Steps are used once
        each, in order; `forever` repeats the last; `by_turn` picks by the turn of the conversation instead.
        A request that no script answers gets status 400.
        """

        def matches(seen):
            return role in ("", seen.role) and about in seen.heading and model in seen.body["model"]

        self._rules.append(_Rule(matches, list(steps), forever, by_turn))

    def hang(self, seen):
        """A step that never answers."""
        self.closing.wait()
        return http_error(500)

    def asked(self, role, about=""):
        return [seen for seen in self.requests if seen.role == role and about in seen.heading]

    def __enter__(self):
        self._variables.start()
        return super().__enter__()

    def __exit__(self, *error):
        self.closing.set()
        self._variables.stop()
        super().__exit__(*error)

    def _answer(self, seen):
        with self._lock:
            self.requests.append(seen)
            rule = next((rule for rule in self._rules if rule.steps and rule.matches(seen)), None)
            if rule is None:
                self.unscripted.append(seen)
                return http_error(400, f"no script for the {seen.role}")
            if rule.by_turn:
                step = rule.steps[min(seen.turn, len(rule.steps) - 1)]
            else:
                step = rule.steps[0] if rule.forever and len(rule.steps) == 1 else rule.steps.pop(0)
        return step(seen) if callable(step) else step
