import numpy as np

from stumpwise.vision import Cascade
from stumpwise.vision.stages import Stage, Window
from stumpwise.vision.training.pool import Pool

QUICK = {"n_stages": 2, "n_positives": 200, "n_negatives": 100}


def as_set(boxes):
    return sorted(map(tuple, np.reshape(boxes, (-1, 4)).tolist()))


def random_cascade(seed, kind, width=8, height=6):
    """Two lenient stages of stumps, or of stumps and trees."""
    random, window = np.random.default_rng(seed), Window(width, height, kind, kind == "HAAR")
    pool, stages = Pool(window, "ALL", random).nodes, []
    for _ in range(2):
        nodes = random.choice(pool, 5)
        nodes["threshold"] = random.normal(0, 0.05, 5)
        nodes["subset"] = random.integers(-(2**31), 2**31, (5, 8)) * (kind == "LBP")
        nodes["leaves"] = random.normal(size=(5, 2))
        if seed % 2:
            nodes["children"][:2] = [[1, 2], [0, 2]]
        stages.append(Stage(nodes, float(np.float32(nodes["leaves"].mean()))))
    return Cascade(window, stages)
