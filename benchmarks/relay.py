"""Lets you play the model: each request is shown as it was sent, and waits for a reply in a file.

    python -m benchmarks.relay FOLDER

Set the variables that it prints, and run lsp-prover with any model. The body of request N is `N.json`, and
`N.md` is the same for reading. Answer it by writing `N.reply`: JSON with a list of `[tool, arguments]`
pairs, or a string for a reply in words.
"""

import argparse
import itertools
import json
import threading
import time
from pathlib import Path

from benchmarks.loopback import Answer, LoopbackModel, Seen


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--port", type=int, default=0)
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    numbers = itertools.count(len(list(arguments.folder.glob("*.json"))) + 1)
    with LoopbackModel(
        lambda seen: relay(arguments.folder / f"{next(numbers):03}", seen), arguments.port
    ) as model:
        print(f"export ANTHROPIC_BASE_URL={model.url} OPENAI_BASE_URL={model.url}/v1", end=" ")
        print("ANTHROPIC_API_KEY=relay OPENAI_API_KEY=relay", flush=True)
        threading.Event().wait()


def relay(stem: Path, seen: Seen) -> Answer:
    stem.with_suffix(".json").write_text(json.dumps(seen.body, indent=1, ensure_ascii=False), "utf-8")
    tools = "\n".join(json.dumps(tool, ensure_ascii=False) for tool in seen.body.get("tools", ()))
    parts = [("system", seen.system), ("tools", tools), *seen.messages]
    stem.with_suffix(".md").write_text("".join(f"════ {who}\n{text}\n" for who, text in parts), "utf-8")
    print(f"{stem.name}  {seen.role}, turn {seen.turn + 1}: {seen.heading}", flush=True)
    while True:
        try:
            reply = json.loads(stem.with_suffix(".reply").read_text("utf-8"))
        except (FileNotFoundError, ValueError):
            time.sleep(0.3)
            continue
        tokens = len(json.dumps(reply)) // 3
        if isinstance(reply, str):
            return Answer(text=reply, output_tokens=tokens)
        return Answer(calls=tuple((tool, given) for tool, given in reply), output_tokens=tokens)


if __name__ == "__main__":
    main()
