"""The mesher: from winner triples to an edge-manifold set of triangles."""

import numpy as np

from engine.core.checks import INDEX_BITS, INDEX_MASK
from engine.core.jit import inlined, kernel, subroutine
from engine.core.vectors import area_normal, dot, row

EMPTY = -1


@subroutine
def _hash_table(entries: int) -> np.ndarray:
    size = 16
    while size < 2 * entries:
        size *= 2
    return np.full(size, EMPTY, np.int32)


@inlined
def _number(table: np.ndarray, keys: np.ndarray, count: int, key: np.int64) -> tuple[int, int]:
    """A key's place among the `count` keys so far, which it joins if it is new, and their new count."""
    wrap = np.uint64(len(table) - 1)
    slot = (np.uint64(key) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(36)) & wrap
    while table[slot] != EMPTY:
        if keys[np.uint32(table[slot])] == key:
            return table[slot], count
        slot = (slot + np.uint64(1)) & wrap
    table[slot], keys[count] = count, key
    return count, count + 1


@subroutine
def elect(triples: np.ndarray) -> np.ndarray:
    """The distinct triangles of (T, 3) oriented triples.

    Where noise frays the border of two cells, a triple is met once in each orientation; these cancel.
    """
    table, keys = _hash_table(len(triples)), np.empty(len(triples), np.int64)
    votes = np.zeros(len(triples), np.int32)
    count = 0
    for index in range(len(triples)):
        a, b, c = np.int64(triples[index, 0]), np.int64(triples[index, 1]), np.int64(triples[index, 2])
        low, high = min(a, b, c), max(a, b, c)
        key = (low << INDEX_BITS | a + b + c - low - high) << INDEX_BITS | high
        number, count = _number(table, keys, count, key)
        votes[number] += 2 * ((a < b) + (b < c) + (c < a)) - 3
    triangles = np.empty((count, 3), np.int32)
    elected = 0
    for number in range(count):
        key, rising = keys[number], votes[number] > 0
        middle, high = key >> INDEX_BITS & INDEX_MASK, key & INDEX_MASK
        triangles[elected, 0] = key >> 2 * INDEX_BITS
        triangles[elected, 1], triangles[elected, 2] = (middle if rising else high), (high if rising else middle)
        elected += votes[number] != 0
    return triangles[:elected]


@inlined
def _half_edge(table: np.ndarray, keys: np.ndarray, count: int, start: int, end: int) -> tuple[int, int]:
    """Twice the edge's number, plus one if it runs downward; and the new count of edges."""
    number, count = _number(table, keys, count, np.int64(min(start, end)) << INDEX_BITS | max(start, end))
    return 2 * number + (start > end), count


@inlined
def _ends(keys: np.ndarray, half: int) -> tuple[int, int]:
    low, high = keys[half >> 1] >> INDEX_BITS, keys[half >> 1] & INDEX_MASK
    return (high, low) if half & 1 else (low, high)


@kernel
def stitch(
    candidates: np.ndarray, elected: int, centres: np.ndarray, normals: np.ndarray, on_rim: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Take the triangles that keep the mesh edge-manifold, then close the gaps that this or noise has left.

    The first `elected` candidates come from triples, and choose before the rest.
    Returns (F, 3) triangles, the (F, 3) numbers of their edges, and the (E, 2) edges so numbered.
    """
    room = 2 * len(candidates)
    table, keys = _hash_table(2 * len(candidates)), np.empty(3 * room, np.int64)
    most_edges = min(len(table) - 1, len(keys)) - 3
    taken = np.zeros(2 * len(keys), np.bool_)
    triangles, sides = np.empty((room, 3), np.int32), np.empty((room, 3), np.int32)
    first_choice = np.empty(len(candidates), np.bool_)
    count, edges = 0, 0
    for attempt in range(2 + 6):
        if attempt >= 2:
            candidates = _ears(keys, edges, taken, centres, normals, on_rim)
            if len(candidates) == 0:
                break
        before = count
        for index in range(len(candidates)):
            a, b, c = candidates[index, 0], candidates[index, 1], candidates[index, 2]
            # Triangles that agree with their nodes' normals choose first.
            if attempt == 0:
                first_choice[index] = index < elected and _is_upright(a, b, c, centres, normals)
            if attempt < 2 and first_choice[index] != (attempt == 0):
                continue
            if count == room or edges > most_edges:
                break
            ab, edges = _half_edge(table, keys, edges, a, b)
            bc, edges = _half_edge(table, keys, edges, b, c)
            ca, edges = _half_edge(table, keys, edges, c, a)
            if not (taken[ab] or taken[bc] or taken[ca]):
                taken[ab] = taken[bc] = taken[ca] = True
                triangles[count, 0], triangles[count, 1], triangles[count, 2] = a, b, c
                sides[count, 0], sides[count, 1], sides[count, 2] = ab >> 1, bc >> 1, ca >> 1
                count += 1
        if attempt >= 2 and count == before:
            break
    pairs = np.empty((edges, 2), np.int32)
    for edge in range(edges):
        pairs[edge, 0], pairs[edge, 1] = _ends(keys, 2 * edge)
    return triangles[:count], sides[:count], pairs


@inlined
def _is_upright(a: int, b: int, c: int, centres: np.ndarray, normals: np.ndarray) -> bool:
    normal = area_normal(row(centres, a), row(centres, b), row(centres, c))
    return dot(normal, row(normals, a)) + dot(normal, row(normals, b)) + dot(normal, row(normals, c)) > 0


@subroutine
def _ears(
    keys: np.ndarray, edges: int, taken: np.ndarray, centres: np.ndarray, normals: np.ndarray, on_rim: np.ndarray
) -> np.ndarray:
    """Triangles across corners of the mesh's border: those of three-sided holes, and those far from the outline."""
    latest = np.full(len(centres), EMPTY, np.int64)
    earlier = np.empty((2 * edges, 2), np.int64)  # a border edge's end, and the one before it from its start
    border = np.empty(edges, np.int64)
    borders = 0
    for edge in range(edges):
        if taken[2 * edge] != taken[2 * edge + 1]:
            border[borders] = 2 * edge + taken[2 * edge + 1]
            start, end = _ends(keys, border[borders])
            earlier[borders, 0], earlier[borders, 1], latest[start] = end, latest[start], borders
            borders += 1
    ears = np.empty((borders, 3), np.int32)
    count = 0
    for index in range(borders):
        a, b = _ends(keys, border[index])
        onward = latest[b]
        while onward != EMPTY:
            c, onward = earlier[onward, 0], earlier[onward, 1]
            back = latest[c]
            while back != EMPTY and earlier[back, 0] != a:
                back = earlier[back, 1]
            inland = not on_rim[b]
            if back != EMPTY:
                fits = inland or _is_upright(c, b, a, centres, normals)
            else:
                fits = inland and _is_upright(c, b, a, centres, normals)
            if fits:
                ears[count, 0], ears[count, 1], ears[count, 2] = c, b, a
                count += 1
                break
    return ears[:count]


@kernel
def count_uses(sides: np.ndarray, kept: np.ndarray, edges: int) -> np.ndarray:
    """How many kept triangles each edge has."""
    uses = np.zeros(edges, np.uint8)
    for triangle in range(len(sides)):
        for corner in range(3):
            uses[np.uint32(sides[triangle, corner])] += kept[triangle]
    return uses


@kernel
def compact(triangles: np.ndarray, kept: np.ndarray, edges: np.ndarray, uses: np.ndarray, nodes: int) -> tuple:
    """The nodes that kept triangles use, and those triangles and their edges renumbered to them."""
    number = np.zeros(nodes, np.int32)
    for edge in range(len(edges)):
        if uses[edge]:
            number[edges[edge, 0]] = number[edges[edge, 1]] = 1
    used = np.empty(nodes + 1, np.int64)
    count = 0
    for node in range(nodes):
        used[count] = node
        number[node], count = count, count + number[node]
    return used[:count], _renumber(triangles, kept.view(np.uint8), number), _renumber(edges, uses, number)


@subroutine
def _renumber(rows: np.ndarray, kept: np.ndarray, number: np.ndarray) -> np.ndarray:
    renumbered = np.empty((len(rows) + 1, rows.shape[1]), np.int32)
    count = 0
    for index in range(len(rows)):
        for column in range(rows.shape[1]):
            renumbered[np.uint32(count), column] = number[np.uint32(rows[index, column])]
        count += kept[index] != 0
    return renumbered[:count]
