"""A growing neural gas on a plain cloud, which finds two linked rings: python plain_cloud.py"""

import numpy as np

from engine import GrowingNeuralGas

rng = np.random.default_rng(0)
angles = rng.uniform(0, 2 * np.pi, 5000)
ring = np.column_stack([np.cos(angles), np.sin(angles), np.zeros_like(angles)])
points = np.vstack([ring, np.add(ring[:, [0, 2, 1]], (1, 0, 0))]) + rng.normal(0, 0.04, (10_000, 3))

gas = GrowingNeuralGas(max_nodes=120, random_state=0).fit(points)
print(f"{len(gas.nodes_)} nodes, {len(gas.edges_)} edges, RMS error {gas.error_:.3f}")
print(f"{gas.n_components_} parts, with {np.bincount(gas.predict_component(points)).tolist()} points")
