"""How faithfully a graph keeps the neighbourhoods of its nodes."""

import numpy as np

from engine.core.components import connected_components

PAIRS_AT_ONCE = 1_000_000


def topographic_product(nodes: np.ndarray, edges: np.ndarray) -> float:
    """Bauer and Pawelzik's measure for (N, D) nodes and (E, 2) edges; near 0 is faithful.

    Each connected part is measured alone, and counts by its nodes. The cost grows with N^2.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import shortest_path
    from scipy.spatial.distance import cdist

    graph = coo_array((np.ones(len(edges)), edges.T.astype(np.int32)), shape=(len(nodes),) * 2).tocsr()
    parts, count = connected_components(edges, len(nodes))
    total = 0.0
    for part in range(count):
        members = np.flatnonzero(parts == part)
        if len(members) < 3:
            continue
        subgraph = graph[members][:, members]
        for rows in np.array_split(np.arange(len(members)), len(members) ** 2 // PAIRS_AT_ONCE + 1):
            hops = shortest_path(subgraph, directed=False, unweighted=True, indices=rows)
            lengths = np.maximum(cdist(nodes[members[rows]], nodes[members]), 1e-30)
            by_space, by_graph = np.lexsort((hops, lengths))[:, 1:], np.lexsort((lengths, hops))[:, 1:]
            both = lengths * hops
            logs = np.log(np.take_along_axis(both, by_graph, 1) / np.take_along_axis(both, by_space, 1))
            total += (logs.cumsum(axis=1) / (2 * np.arange(1, len(members)))).mean(axis=1).sum()
    return float(total / len(nodes))
