"""engine bench."""

import json

from support import assert_refused, run_engine


def test_bench_reports_throughput():
    (row,) = json.loads(run_engine("bench", "--size", "320x240", "--frames", 3, "--nodes", 90, "--json").stdout)[
        "results"
    ]
    assert (row["size"], 80 < row["vertices"] <= 90) == ("320x240", True)
    assert 0 < row["median_ms"] <= row["p99_ms"]
    assert row["stream_frames_per_second"] > 0 < row["stream_processor_ms"]
    assert "frames/s" in run_engine("bench", "--size", "64x48", "--frames", 1).stdout
    assert_refused(run_engine("bench", "--size", "big"), "640x480")


def test_bench_shows_three_modes_unless_a_stage_is_switched_off(networks):
    def modes(*options):
        report = json.loads(run_engine("bench", "--size", "64x48", "--frames", 1, "--json", *options).stdout)
        return [row["mode"] for row in report["results"] + report["other_modes"]]

    assert modes() == ["defaults", "joints", "colour only"]
    assert modes("--no-mesh") == ["--no-mesh"]
