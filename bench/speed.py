"""Every feature through each interface, small and large: python bench/speed.py [RECORDING...] [--only GROUP]

Each case runs in a process of its own. Its peer runs there too, once the engine's peak memory has been read.
"""

import json
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import typer

from engine import Engine
from report import machine, show, verdict
from suite import commands, frames, library, plots

COLUMNS = {
    "median_ms": "median ms",
    "results_ms": "results, ms",
    "p99_ms": "99% ms",
    "first_ms": "first ms",
    "peak_mb": "peak MB",
    "peer_ms": "peer ms",
    "ratio": "ratio",
    "error": "error",
    "peer_error": "peer's",
}
SCALING = 1.2  # ten times the work may take twelve times the time and memory


def run(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        row = pool.submit(function, *arguments).result()
    return row | ({"ratio": row["peer_ms"] / row["median_ms"]} if "peer_ms" in row else {})


def goals(groups):
    for row in groups.get("main job", []):
        ratio = row["peer_ms"] / row["results_ms"]
        yield f"{row['case']}: results, times the peer", ratio, 10, ratio >= 10
        yield f"{row['case']}: 99th percentile, ms", row["p99_ms"], row["peer_ms"], row["p99_ms"] <= row["peer_ms"]
        yield f"{row['case']}: first frame, ms", row["first_ms"], 100, row["first_ms"] < 100
    for name in {"pixels", "nodes", "frames"} & groups.keys():
        rows = groups[name]
        for measure in ("median_ms", "peak_mb"):
            growths = (
                (large[measure] / small[measure]) / (large["amount"] / small["amount"])
                for small in rows
                for large in rows
                if large["amount"] >= 6 * small["amount"]
            )
            worst = max(growths)
            yield f"{measure} for ten times the {name}, at worst", 10 * worst, 10 * SCALING, worst <= SCALING
    for name in ("gas", "clouds", "training", "export"):
        for row in groups.get(name, []):
            yield f"{name}, {row['case']}: times the peer", row["ratio"], 2, row["ratio"] >= 2
    for row in groups.get("start", []):
        yield f"{row['case']}, ms", row["median_ms"], row["goal_ms"], row["median_ms"] <= row["goal_ms"]


def main(
    recordings: list[Path] = typer.Argument(None),  # noqa: B008
    only: list[str] = typer.Option([]),  # noqa: B008
    out: Path = Path("speed"),
):
    Engine().warm_up()
    out.mkdir(parents=True, exist_ok=True)
    groups = {}
    for name, cases in (frames.groups(recordings or []) | library.GROUPS | commands.GROUPS).items():
        if not only or name in only:
            rows = groups[name] = [run(*case) for case in cases]
            keys = [key for key in COLUMNS if any(key in row for row in rows)]
            table = [[row["case"], *(row.get(key, "") for key in keys)] for row in rows]
            show(f"{name}. {rows[0].get('note', '')}", ["", *map(COLUMNS.get, keys)], table)
    met = list(goals(groups))
    show("Goals", ("", "measured", "goal", ""), [(*row[:3], verdict(row[3])) for row in met])
    (out / "speed.json").write_text(json.dumps({"machine": machine(), "groups": groups, "goals": met}, indent=2))
    plots.draw_scaling(groups, out / "scaling.png")


if __name__ == "__main__":
    typer.run(main)
