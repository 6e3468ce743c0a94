import asyncio
import socket
import threading
import traceback
from dataclasses import replace

import pytest

from lsp_prover.agents.conversation import Arguments, Conversation, Done, Tool, answer_tool
from lsp_prover.core.errors import CannotRun
from lsp_prover.core.settings import Settings
from lsp_prover.core.text import Snapshot
from lsp_prover.models.failures import BudgetSpent
from lsp_prover.runs.record import folder_of
from lsp_prover.runs.run import Run
from tests.scripted import KEY, MODELS, Answer, call, http_error, say

ANTHROPIC, OPENAI, LOCAL = MODELS
each_provider = pytest.mark.parametrize("name", MODELS)


class Number(Arguments):
    """Takes a number."""

    value: int


async def double(given):
    return f"twice that is {2 * given.value} ∎"


def start(name, **settings):
    return Run.start("test", Settings(model=name, **settings), Snapshot(), lambda progress: None, title="t")


async def ask(run, conversation="c", role="prover"):
    tools = [Tool("double", Number, double), answer_tool("answer", Number)]
    return (await Conversation(run.models, conversation, role, "# Prover", tools).ask("Go.")).value


@each_provider
async def test_tool_results_go_back_with_the_turn_that_asked_for_them(model, name):
    model.script("", call("double", value=2) + call("double", value=3), call("answer", value=10))
    with start(name) as run:
        assert await ask(run) == 10
    second = model.requests[1]
    assert [text for sender, text in second.messages if sender == "tool"] == [
        "twice that is 4 ∎",
        "twice that is 6 ∎",
    ]
    assert second.body["stream"] and second.turn == 1
    assert ("sealed" in str(second.body)) == (name != LOCAL)


async def test_requests_ask_for_caching_and_no_storage_with_each_roles_own_model(model):
    model.script("", call("answer", value=1), forever=True)
    with start(ANTHROPIC, roles={"judge": {"model": OPENAI, "effort": "high"}}) as run:
        await ask(run)
        await ask(run, "d", "judge")
    first, second = (seen.body for seen in model.requests)
    assert first["cache_control"] == first["system"][0]["cache_control"] == {"type": "ephemeral"}
    assert first["output_config"] == {"effort": "medium"}
    assert (second["model"], second["store"], second["reasoning"]) == (
        "gpt-6.2-sol",
        False,
        {"effort": "high"},
    )


@pytest.mark.parametrize("name", [ANTHROPIC, OPENAI])
async def test_cached_input_is_cheaper(model, name):
    reply = replace(call("answer", value=1), input_tokens=10_000, output_tokens=1_000)
    model.script("", reply, replace(reply, cached_tokens=9_000))
    with start(name) as run:
        await ask(run)
        assert run.cost_usd == pytest.approx(0.03)
        await ask(run, "d")
        assert run.cost_usd == pytest.approx(0.03 + 0.0129)


@each_provider
@pytest.mark.parametrize(
    ("step", "code"),
    [
        (http_error(401, f"bad key {KEY}"), "wrong-key"),
        (http_error(400, f"odd header {KEY}"), "bad-request"),
        (http_error(400, "prompt is too long"), "too-long"),
        (http_error(404), "no-such-model"),
        (http_error(429), "rate-limited"),
        (http_error(529), "overloaded"),
        (replace(call("answer", value=1), end="overloaded"), "overloaded"),
        (replace(call("answer", value=1), end="cut"), "cut-stream"),
        (replace(call("answer", value=1), end="length"), "cut-off"),
        (Answer(end="refusal"), "refused"),
        (say("I think it is 3."), "no-tool-call"),
        (call("answer", value="three"), "no-tool-call"),
        (call("unheard_of"), "no-tool-call"),
    ],
)
async def test_failures_are_named_and_hold_no_key(model, name, step, code):
    model.script("", step, forever=True)
    with pytest.raises(CannotRun) as raised, start(name) as run:
        await ask(run)
    assert raised.value.code == code
    assert KEY not in "".join(traceback.format_exception(raised.value))
    assert KEY not in (folder_of(run.id) / "record.jsonl").read_text()


@each_provider
@pytest.mark.parametrize(
    "slip",
    [
        http_error(529),
        replace(call("answer", value=1), end="cut"),
        replace(call("answer", value=1), end="length"),
        Answer(calls=(("answer", '{"value": }'),)),
        say(""),
        say("half a character: \ud83d"),
        call("double", value="\ud83d"),
    ],
)
async def test_one_slip_is_survived(model, name, slip):
    model.script("", slip, call("answer", value=2))
    with start(name) as run:
        assert await ask(run) == 2


@pytest.mark.parametrize(
    ("name", "variable", "code"),
    [
        (ANTHROPIC, "ANTHROPIC_API_KEY", "no-key"),
        (OPENAI, "OPENAI_API_KEY", "no-key"),
        (LOCAL, "OPENAI_BASE_URL", "no-endpoint"),
    ],
)
async def test_a_missing_variable_is_named_and_nothing_is_sent(
    model, monkeypatch, tmp_path, name, variable, code
):
    monkeypatch.setenv("ANTHROPIC_CONFIG_DIR", str(tmp_path))
    with (
        monkeypatch.context() as patch,
        pytest.raises(CannotRun, match=variable) as raised,
        start(name) as run,
    ):
        patch.delenv(variable)
        await ask(run)
    assert (raised.value.code, model.requests) == (code, [])


async def test_a_server_that_is_not_there_costs_nothing(model, monkeypatch):
    with socket.socket() as unserved, monkeypatch.context() as patch:
        unserved.bind(("127.0.0.1", 0))
        patch.setenv("ANTHROPIC_BASE_URL", f"http://127.0.0.1:{unserved.getsockname()[1]}")
        with pytest.raises(CannotRun, match="Cannot reach"), start(ANTHROPIC) as run:
            await ask(run)
    assert run.cost_usd == 0


@each_provider
async def test_the_budget_holds_across_workers_that_use_all_they_may(model, name):
    model.script("", replace(call("double", value=1), output_tokens=10**6), forever=True)
    with start(name, budget=0.5, token_budget=60_000) as run:
        ends = await asyncio.gather(*(ask(run, f"c{n}") for n in range(6)), return_exceptions=True)
    assert all(isinstance(end, BudgetSpent) for end in ends)
    assert 0.6 < run.models.budget.used <= 1


async def test_a_small_budget_shrinks_the_reply_and_none_sends_nothing(model):
    model.script("", call("answer", value=1))
    with start(ANTHROPIC, budget=0.02) as run:
        await ask(run)
    with pytest.raises(BudgetSpent, match="Raise `budget`"), start(ANTHROPIC, budget=0) as run:
        await ask(run)
    (seen,) = model.requests
    assert 400 < seen.output_limit < 2_000


@each_provider
async def test_a_resumed_conversation_pays_only_for_what_is_new(model, name):
    arrived = threading.Event()
    model.script("", call("double", value=2), lambda seen: arrived.set() or model.hang(seen))
    with start(ANTHROPIC) as run:
        asking = asyncio.create_task(ask(run))
        await asyncio.to_thread(arrived.wait)
        asking.cancel()
        await asyncio.wait([asking])
    model.script("", call("answer", value=4))
    for _ in range(2):
        with Run.resume(run.id, Settings(model=name), lambda progress: None) as again:
            assert again.cost_usd >= run.cost_usd > 0
            assert await ask(again) == 4
    assert [seen.turn for seen in model.requests] == [0, 1, 1]
    assert model.requests[2].last == "twice that is 4 ∎"


async def test_calls_after_the_answer_are_not_run(model):
    async def finish(given):
        ran.append(given.value)
        return Done(given.value)

    ran = []
    model.script("", call("finish", value=1) + call("finish", value=2))
    with start(LOCAL) as run:
        await Conversation(run.models, "c", "prover", "#", [Tool("finish", Number, finish)]).ask("Go.")
    assert ran == [1]
