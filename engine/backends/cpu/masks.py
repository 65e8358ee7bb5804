"""Cleaning up an (H, W) uint8 mask of 0 and 1. Regions are labelled by runs, not by pixels."""

import numpy as np

from engine.backends.cpu.flags import flag_row, list_flags
from engine.backends.protocol import DEPTH_UNITS
from engine.core.depth import is_known
from engine.core.jit import inlined, kernel, subroutine

ROW, BEGIN, END, ROOT = range(4)
AREA, OPEN, INSIDE, INSIDE_DEPTH, AROUND, AROUND_DEPTH = range(6)


@kernel
def rank_filter(mask: np.ndarray, rounds: np.ndarray) -> np.ndarray:
    """The mask after a vote for each number that is needed. `mask` itself is used up."""
    spare = np.empty_like(mask)
    for needed in rounds:
        _rank_filter(mask, needed, spare)
        mask, spare = spare, mask
    return mask


@kernel
def clean(
    mask: np.ndarray, depth: np.ndarray, smallest: int, largest: int, largest_at_1m: float, deepest: float
) -> None:
    regions = _drop_small_regions(mask, smallest)
    _fill_holes(mask, _gaps_between(regions, mask.shape), depth, largest, largest_at_1m, deepest)


@subroutine
def _rank_filter(mask: np.ndarray, needed: int, out: np.ndarray) -> None:
    height, width = mask.shape
    columns = np.empty(width + 2, np.uint8)
    enough = np.uint8(needed)
    for y in range(height):
        above, row, below, result = mask[max(y - 1, 0)], mask[y], mask[min(y + 1, height - 1)], out[y]
        for x in range(width):
            columns[x + 1] = above[x] + row[x] + below[x]
        columns[0], columns[width + 1] = columns[1], columns[width]
        for x in range(width):
            result[x] = np.uint8(columns[x] + columns[x + 1] + columns[x + 2]) >= enough


@kernel
def count_known(mask: np.ndarray, depth: np.ndarray) -> int:
    total = 0
    for y in range(len(mask)):
        row, z = mask[y], depth[y]
        count = np.int32(0)
        for x in range(len(row)):
            count = np.int32(count + (row[x] & is_known(z[x])))
        total += int(count)
    return total


@subroutine
def _runs(mask: np.ndarray) -> np.ndarray:
    """(R, 4) runs of ones, in reading order."""
    height, width = mask.shape
    changes, words, columns = flag_row(width + 1)
    runs = np.empty((height * (width // 2 + 1), 4), np.int32)  # pages never touched cost nothing
    count = 0
    for y in range(height):
        row = mask[y]
        for x in range(width - 1):
            changes[x + 1] = row[x] ^ row[x + 1]
        changes[0], changes[width] = row[0], row[width - 1]
        for run in range(list_flags(changes, words, width + 1, columns) // 2):
            runs[count, ROW], runs[count, BEGIN], runs[count, END] = y, columns[2 * run], columns[2 * run + 1]
            count += 1
    return runs[:count]


@inlined
def _root(runs: np.ndarray, run: int) -> int:
    while runs[run, ROOT] != run:
        runs[run, ROOT] = runs[runs[run, ROOT], ROOT]
        run = runs[run, ROOT]
    return run


@subroutine
def _label(runs: np.ndarray, corners_touch: np.bool_) -> np.ndarray:
    """Point each run at its region's first, and return a table of the regions with AREA filled in."""
    reach = 1 if corners_touch else 0
    above = 0
    for run in range(len(runs)):
        runs[run, ROOT] = run
        row, begin, end = runs[run, ROW] - 1, runs[run, BEGIN] - reach, runs[run, END] + reach
        while runs[above, ROW] < row or (runs[above, ROW] == row and runs[above, END] <= begin):
            above += 1
        other = above
        while runs[other, ROW] == row and runs[other, BEGIN] < end:
            mine, theirs = _root(runs, run), _root(runs, other)
            runs[max(mine, theirs), ROOT] = min(mine, theirs)
            other += 1
    regions = np.zeros((len(runs), 6), np.int64)
    for run in range(len(runs)):
        runs[run, ROOT] = _root(runs, run)
        regions[runs[run, ROOT], AREA] += runs[run, END] - runs[run, BEGIN]
    return regions


@subroutine
def _drop_small_regions(mask: np.ndarray, smallest: int) -> np.ndarray:
    """Returns the runs that stay."""
    runs, kept = _runs(mask), 0
    regions = _label(runs, np.bool_(True))
    for run in range(len(runs)):
        if regions[runs[run, ROOT], AREA] < smallest:
            for x in range(runs[run, BEGIN], runs[run, END]):
                mask[runs[run, ROW], x] = 0
        else:
            runs[kept, ROW], runs[kept, BEGIN], runs[kept, END] = runs[run, ROW], runs[run, BEGIN], runs[run, END]
            kept += 1
    return runs[:kept]


@subroutine
def _gaps_between(runs: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """The runs of zeros."""
    gaps, count, run = np.empty((len(runs) + shape[0] + 1, 4), np.int32), 0, 0
    for y in range(shape[0]):
        begin = 0
        while begin < shape[1]:
            is_last = run == len(runs) or runs[run, ROW] > y
            gaps[count, ROW], gaps[count, BEGIN], gaps[count, END] = y, begin, shape[1] if is_last else runs[run, BEGIN]
            count += gaps[count, END] > begin
            begin, run = (shape[1], run) if is_last else (int(runs[run, END]), run + 1)
    return gaps[:count]


@subroutine
def _fill_holes(
    mask: np.ndarray, runs: np.ndarray, depth: np.ndarray, largest: int, largest_at_1m: float, deepest: float
) -> None:
    height, width = mask.shape
    holes = _label(runs, np.bool_(False))
    for run in range(len(runs)):
        if runs[run, ROW] in (0, height - 1) or runs[run, BEGIN] == 0 or runs[run, END] == width:
            holes[runs[run, ROOT], OPEN] = 1
    for run in range(len(runs)):
        y, begin, end, hole = runs[run, ROW], runs[run, BEGIN], runs[run, END], runs[run, ROOT]
        if len(depth) and not holes[hole, OPEN]:
            for x in range(begin - 1, end + 1):
                if is_known(depth[y, x]):
                    side = INSIDE if begin <= x < end else AROUND
                    holes[hole, side] += 1
                    holes[hole, side + 1] += np.int64(depth[y, x] * np.float32(DEPTH_UNITS))
    for run in range(len(runs)):
        hole = holes[runs[run, ROOT]]
        if hole[OPEN]:
            continue
        fills = hole[AREA] <= largest
        if hole[AROUND]:
            around = hole[AROUND_DEPTH] / hole[AROUND] / DEPTH_UNITS
            inside = hole[INSIDE_DEPTH] / hole[INSIDE] / DEPTH_UNITS if hole[INSIDE] else around
            fills = hole[AREA] * around * around <= largest_at_1m and abs(inside - around) <= deepest
        if fills:
            for x in range(runs[run, BEGIN], runs[run, END]):
                mask[runs[run, ROW], x] = 1
