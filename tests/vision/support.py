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


OLD_XML = """<?xml version="1.0"?><opencv_storage><c type_id="opencv-haar-classifier">
<size>8 8</size><stages><_><trees><_>
<_><feature><rects><_>0 0 4 4 -1.</_><_>2 0 2 4 2.</_></rects><tilted>0</tilted>
</feature><threshold>0.1</threshold><left_node>1</left_node><right_val>2.</right_val></_>
<_><feature><rects><_>4 0 4 2 -1.</_><_>4 0 2 2 2.</_></rects><tilted>1</tilted></feature>
<threshold>0.</threshold><left_val>-1.</left_val><right_val>1.</right_val></_></_></trees>
<stage_threshold>0.5</stage_threshold><parent>-1</parent><next>-1</next></_></stages></c>
</opencv_storage>"""
