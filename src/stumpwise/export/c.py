"""Export to one C99 source file."""

import re
import string
from collections.abc import Iterable
from typing import Any

import numpy as np

from stumpwise.estimators.explaining import column_names
from stumpwise.export.portable import exportable_trees, merit_table, numeric_levels
from stumpwise.model.ensemble import Ensemble

_PLAIN = frozenset((string.ascii_letters + string.digits + " _-.,:()<>=+").encode())
_LONGEST_STRING = 4095  # C99 promises no more.

_COMMON = """\
/* An AdaBoost model, exported by Stumpwise. It allocates nothing and keeps no state.
 * Compile it without -ffast-math, which breaks NAN, and link it with -lm.
 *
 * x holds a double for each of ${p}_feature_names, with NAN where a value is missing and
 * seconds since 1970 for a date. For a column of strings it holds what ${p}_category returns.
 */
#include <math.h>
#include <string.h>

enum { ${P}_N_FEATURES = $n_features, N_TREES = $n_trees, WIDTH = $width };
$declarations
double ${p}_category(int feature, const char *text);

const char *const ${p}_feature_names[] = {$names};

/* A feature's categories are those from level_starts[feature] up to the next feature's. */
static const long level_starts[] = {$level_starts};
static const char *const level_texts[] = {$level_texts};
static const double level_values[] = {$level_values};

/* In a split, `at` is the left child; the right one follows it. A split on categories lists the
 * levels that go against missing values in listed_levels, from `first` up to `stop`.
 * In a leaf, `feature` is -1, `at` is a place in leaf_values, and `first` the score to add to. */
struct node { double threshold; long feature, at, first, stop; int missing_left; };
static const struct node nodes[] = {
$nodes};
static const long roots[] = {$roots};
static const double listed_levels[] = {$listed_levels};
static const double leaf_values[] = {$leaf_values};

double ${p}_category(int feature, const char *text) {
    if (text && feature >= 0 && feature < ${P}_N_FEATURES)
        for (long i = level_starts[feature]; i < level_starts[feature + 1]; i++)
            if (strcmp(level_texts[i], text) == 0) return level_values[i];
    return NAN;
}

static const struct node *find_leaf(long tree, const double *x) {
    const struct node *node = &nodes[roots[tree]];
    while (node->feature >= 0) {
        const double value = x[node->feature];
        int goes_left = node->missing_left;
        if (!isnan(value) && !isnan(node->threshold)) goes_left = value <= node->threshold;
        for (long i = node->first; i < node->stop; i++)
            if (listed_levels[i] == value) goes_left = !node->missing_left;
        node = &nodes[node->at + !goes_left];
    }
    return node;
}
"""

_CLASSIFIER_DECLARATIONS = """\
enum { ${P}_N_CLASSES = $n_classes };

/* Fills in a probability for each of ${p}_labels, and returns the predicted one's position. */
int ${p}_predict(const double *x, double *probabilities);"""

_CLASSIFIER = """
const char *const ${p}_labels[] = {$labels};

int ${p}_predict(const double *x, double *probabilities) {
    static const double offsets[] = {$offsets};
    double scores[${P}_N_CLASSES] = {$prior}, top = -INFINITY, total = 0;
    for (long tree = 0; tree < N_TREES; tree++) {
        const struct node *leaf = find_leaf(tree, x);
        for (int i = 0; i < WIDTH; i++) scores[leaf->first + i] += leaf_values[leaf->at + i];
    }
    for (int k = 0; k < ${P}_N_CLASSES; k++) {
        probabilities[k] = $temperature * ($logit) + offsets[k];
        top = fmax(top, probabilities[k]);
    }
    for (int k = 0; k < ${P}_N_CLASSES; k++)
        total += probabilities[k] = exp(probabilities[k] - top);
    for (int k = 0; k < ${P}_N_CLASSES; k++) probabilities[k] /= total;
$decision
}
"""

_BY_MERIT = """\
    static const double merits[] = {$merits};
    int best = 0;
    for (int k = 0; k < ${P}_N_CLASSES; k++) {
        scores[k] = 0;
        for (int truth = 0; truth < ${P}_N_CLASSES; truth++)
            scores[k] += probabilities[truth] * merits[truth * ${P}_N_CLASSES + k];
        if (scores[k] > scores[best]) best = k;
    }
    return best;"""

_REGRESSOR = """
/* The least of the trees' predictions that has half of the votes at or below it. */
double ${p}_predict(const double *x) {
    static const double votes[] = {$votes};
    double values[N_TREES], median = INFINITY;
    for (long tree = 0; tree < N_TREES; tree++) values[tree] = leaf_values[find_leaf(tree, x)->at];
    double too_low = -INFINITY;
    for (long tree = 0; tree < N_TREES; tree++) {
        if (values[tree] <= too_low || values[tree] >= median) continue;
        double below = 0;
        for (long other = 0; other < N_TREES; other++)
            if (values[other] <= values[tree]) below += votes[other];
        if (below >= $half) median = values[tree];
        else too_low = values[tree];
    }
    return median;
}
"""


def to_c(model: Any, prefix: str = "stumpwise") -> str:
    """Return C99 source that defines `<prefix>_predict`. Its comments say how to call that."""
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", prefix):
        raise ValueError(f"prefix must be a C identifier, not {prefix!r}.")
    trees, levels = exportable_trees(model), model._schema.levels
    values: dict[int, Any] = {}
    for column, texts in levels.items():
        numbers = numeric_levels(texts)
        values[column] = np.arange(len(texts)) if numbers is None else numbers
    sizes = [len(levels.get(column, ())) for column in range(model.n_features_in_)]
    parts = _tree_parts(trees, values) | {
        "p": prefix,
        "P": prefix.upper(),
        "n_features": model.n_features_in_,
        "names": _listed(map(_string, column_names(model))),
        "level_starts": _listed(np.cumsum([0, *sizes])),
        "level_texts": _listed(_string(text) for texts in levels.values() for text in texts),
        "level_values": _doubles(value for each in values.values() for value in each),
    }
    if hasattr(model, "classes_"):
        template, parts = _classifier_template(model), parts | _classifier_parts(model)
    else:
        template = (
            _COMMON.replace("$declarations", "double ${p}_predict(const double *x);") + _REGRESSOR
        )
        votes = model._boosted.column("alpha")
        parts |= {"votes": _doubles(votes), "half": _double((votes / 2).cumsum()[-1])}
    return string.Template(template).substitute(parts)


def _classifier_template(model: Any) -> str:
    by_threshold = "    return probabilities[$positive] >= $threshold ? $positive : 1 - $positive;"
    decision = _BY_MERIT if model._decision.threshold is None else by_threshold
    return _COMMON.replace("$declarations", _CLASSIFIER_DECLARATIONS) + _CLASSIFIER.replace(
        "$decision", decision
    )


def _classifier_parts(model: Any) -> dict[str, Any]:
    link, logit = model._link, "scores[k]"
    if model.n_classes_ == 2:
        logit = "k ? scores[0] : -scores[0]"
    elif link.one_against_rest:
        logit = "fmin(2 * scores[k], 0) - log1p(exp(-2 * fabs(scores[k])))"
    return {
        "n_classes": model.n_classes_,
        "labels": _listed(_string(str(label)) for label in model.classes_),
        "prior": _doubles(model._boosted.prior),
        "offsets": _doubles(link.offsets),
        "temperature": _double(link.temperature),
        "logit": logit,
        "merits": _doubles(merit_table(model).ravel()),
        "positive": model._decision.positive,
        "threshold": _double(model._decision.threshold or 0),
    }


def _tree_parts(trees: Ensemble, level_values: dict[int, Any]) -> dict[str, Any]:
    lines, listed, n_leaves, width = [], list[float](), 0, trees.value.shape[1]
    for node, (child, feature) in enumerate(
        zip(trees.child.tolist(), trees.feature.tolist(), strict=True)
    ):
        if not child:
            lines.append(f"    {{0, -1, {n_leaves * width}, {trees.target[node]}, 0, 0}},\n")
            n_leaves += 1
            continue
        first, missing_left = len(listed), trees.missing_left[node]
        if feature in level_values:
            is_left = trees.levels_left(np.array([node]), len(level_values[feature]))[0]
            listed += level_values[feature][is_left != missing_left].tolist()
        fields = (
            _double(trees.threshold[node]),
            feature,
            node + child,
            first,
            len(listed),
            int(missing_left),
        )
        lines.append(f"    {{{', '.join(map(str, fields))}}},\n")
    return {
        "n_trees": len(trees.roots),
        "width": width,
        "nodes": "".join(lines) or "    {0, -1, 0, 0, 0, 0}\n",
        "roots": _listed(trees.roots),
        "listed_levels": _doubles(listed),
        "leaf_values": _doubles(trees.value[trees.child == 0].ravel()),
    }


def _listed(items: Iterable[Any]) -> str:
    """C has no empty arrays."""
    texts = [str(item) for item in items] or ["0"]
    return ",\n    ".join(", ".join(texts[at : at + 4]) for at in range(0, len(texts), 4))


def _double(value: float) -> str:
    text = repr(float(value))
    return {"nan": "NAN", "inf": "INFINITY", "-inf": "-INFINITY"}.get(text, text)


def _doubles(values: Iterable[float]) -> str:
    return _listed(map(_double, values))


def _string(text: str) -> str:
    """Users' text appears only here, with every byte that C could act on in octal."""
    data = text.encode(errors="replace")
    if b"\0" in data or len(data) > _LONGEST_STRING:
        raise ValueError(f"{text[:40]!r} cannot be a C string: it is too long or holds a NUL.")
    return '"' + "".join(chr(byte) if byte in _PLAIN else f"\\{byte:03o}" for byte in data) + '"'
