"""Draws the pictures in docs/images. Run it from the repository's root."""

import tempfile

import numpy as np
import pandas as pd
import signs
from matplotlib import pyplot as plt
from sklearn.datasets import make_moons
from sklearn.model_selection import train_test_split

from stumpwise import AdaBoostClassifier, plot
from stumpwise.vision import train_cascade


def save(figure, name):
    figure.savefig(f"docs/images/{name}.png", dpi=80)
    plt.close(figure)


X, y = make_moons(100, noise=0.2, random_state=0)
moons = AdaBoostClassifier(algorithm="discrete", n_estimators=200).fit(X, y)
save(plot.boundary_grid(moons, X, y)[0, 0].figure, "rounds")

figure, (left, right) = plt.subplots(1, 2, figsize=(11, 4), layout="constrained")
plot.error_curves(moons, *make_moons(5000, noise=0.2, random_state=1), ax=left)
plot.margin_distribution(moons, X, y, ax=right)
save(figure, "bounds-and-margins")

X = pd.read_csv("examples/wisconsin.csv")
y = X.pop("diagnosis")
X, X_test, y, y_test = train_test_split(X, y, test_size=0.5, random_state=0)
model = AdaBoostClassifier(algorithm="gentle", learning_rate=0.3, threshold=0.2).fit(X, y)
figure, axes = plt.subplots(2, 2, figsize=(11, 7.5), layout="constrained")
plot.importances(model, 10, ax=axes[0, 0])
plot.step_function(model, "worst texture", ax=axes[0, 1])
plot.reliability(model, X_test, y_test, 5, ax=axes[1, 0])
plot.threshold_curves(model, X_test, y_test, {"malignant": {"benign": 10}}, ax=axes[1, 1])
save(figure, "columns-and-probabilities")

with tempfile.TemporaryDirectory() as folder:
    signs.write_photos(folder, 60)
    cascade = train_cascade(folder, n_stages=6)
pixels, [(x, y, w, h)] = signs.photo(np.random.default_rng(3))
axes = plot.cascade_features(
    cascade,
    image=pixels[y : y + h, x : x + w],
    axes=plt.subplots(1, 6, figsize=(11, 2.2), layout="constrained")[1],
)
save(axes[0].figure, "features")
