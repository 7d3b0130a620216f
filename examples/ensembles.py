"""Four ways to combine decision stumps, by cross-validated accuracy on two moons."""

from sklearn.datasets import make_moons
from sklearn.ensemble import BaggingClassifier, StackingClassifier
from sklearn.model_selection import cross_val_score

from stumpwise import AdaBoostClassifier, DecisionStump


def stump_on_a_sample(seed):
    return BaggingClassifier(DecisionStump(), 1, max_samples=20, random_state=seed)


MODELS = {
    "one stump": DecisionStump(),
    "bagging": BaggingClassifier(DecisionStump(), 50, random_state=0),
    "pasting": BaggingClassifier(
        DecisionStump(), 50, bootstrap=False, max_samples=0.3, random_state=0
    ),
    "stacking": StackingClassifier([(f"stump {n}", stump_on_a_sample(n)) for n in range(12)]),
    "boosting": AdaBoostClassifier(DecisionStump(), n_estimators=50),
}

X, y = make_moons(1000, noise=0.2, random_state=0)
accuracies = {name: cross_val_score(model, X, y).mean() for name, model in MODELS.items()}
for name, accuracy in accuracies.items():
    print(f"{name:10} {accuracy:.3f}")
print("Bagging and pasting average stumps that are much alike. Stacking learns how far to trust")
print("each. Boosting alone chooses every stump to mend the mistakes of those before it.")
