"""Resident memory over 10,000 frames, in which the hands come and go."""

import psutil

from engine import Engine, SyntheticScene

scene = SyntheticScene()
frames = [scene.truth(index, palms={} if index > 24 else None).frame for index in range(30)]
engine, megabytes = Engine(), []
for index in range(10_000):
    result = engine.process(frames[index % len(frames)])
    if index % 500 == 499:
        megabytes.append(psutil.Process().memory_info().rss / 1e6)
met = max(megabytes) < 500 and megabytes[-1] < 1.02 * megabytes[0]
print(
    f"Memory, with 65 MB of frames held: {megabytes[0]:.0f} MB after 500 frames, {megabytes[-1]:.0f} MB after "
    f"10,000, {max(megabytes):.0f} MB at most. Under 500 MB and flat: {'met' if met else 'MISSED'}"
)
