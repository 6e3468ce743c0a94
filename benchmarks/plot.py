"""Plots goals closed against time, from the rows that lean_goals and verus_goals saved."""

import argparse
import json
from pathlib import Path

from matplotlib.figure import Figure

_TOOLS = {"seconds": ("lsp-prover", "#0969da"), "try_seconds": ("try?", "#bc4c00")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, nargs="+", help="JSON files; each one's name titles its panel")
    parser.add_argument("--output", type=Path, default=Path("docs/images/goals.png"))
    arguments = parser.parse_args()
    figure = Figure(figsize=(3.8 * len(arguments.results), 3.2), layout="constrained")
    for number, path in enumerate(arguments.results, 1):
        rows, axes = (
            json.loads(path.read_text("utf-8"))["rows"],
            figure.add_subplot(1, len(arguments.results), number),
        )
        series = {key: sorted(row[key] for row in rows if row.get(key)) for key in _TOOLS if key in rows[0]}
        end = max(time for times in series.values() for time in times)
        for key, times in series.items():
            label, colour = _TOOLS[key]
            counts = [*range(len(times) + 1), len(times)]
            axes.step([0, *times, end], counts, where="post", color=colour, label=f"{label}: {len(times)}")
        axes.set(title=f"{path.stem} ({len(rows)})", xlabel="seconds for a goal", ylabel="goals closed")
        axes.set(xlim=(0, end), ylim=(0, len(rows)))
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(frameon=False, loc="best")
    figure.savefig(arguments.output, dpi=130)


if __name__ == "__main__":
    main()
