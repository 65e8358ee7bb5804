"""Connected components of a graph."""

import numpy as np

from engine.core.jit import kernel


@kernel
def connected_components(edges: np.ndarray, nodes: int) -> tuple[np.ndarray, int]:
    """Each node's connected part, numbered in order of first nodes, and the number of parts."""
    root = np.arange(nodes)
    for edge in range(len(edges)):
        a, b = np.int64(edges[edge, 0]), np.int64(edges[edge, 1])
        while root[a] != a:
            root[a] = root[root[a]]
            a = root[a]
        while root[b] != b:
            root[b] = root[root[b]]
            b = root[b]
        root[max(a, b)] = min(a, b)
    parts = np.empty(nodes, np.int64)
    count = 0
    for node in range(nodes):
        parts[node] = count if root[node] == node else parts[root[node]]
        count += root[node] == node
    return parts, count
