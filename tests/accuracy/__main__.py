"""Hold the estimators, with default settings, against random forests on the same diagrams."""

import argparse
import math
import re
import time
from functools import partial

import numpy as np
from joblib import Memory
from sklearn.metrics import accuracy_score, r2_score
from sklearn.model_selection import KFold, StratifiedKFold, train_test_split

from pllay_ref import Alpha, Flatten, PLLay, Rips, Sequential, StandardizeBars, nn
from pllay_ref.experiments.orbits import orbits
from pllay_ref.sklearn import PLLayClassifier, PLLayRegressor

from . import held_out, tuning
from .forests import SUMMARIES, forest


def estimator(diagrams, y, train, test, regression):
    model = (PLLayRegressor if regression else PLLayClassifier)(random_state=0)
    return model.fit(diagrams[train], y[train]).predict(diagrams[test])


def pllay_alone(diagrams, y, train, test, regression):
    """A PLLay, a rectifier and a dense layer, trained for 60 epochs."""
    diagrams = StandardizeBars.fit(diagrams[train])(diagrams)
    mean, spread = (y[train].mean(), y[train].std()) if regression else (0, 1)
    last = nn.Dense(32 * math.prod(diagrams.shape[1:]), 1 if regression else y.max() + 1)
    last.params["weight"][...] = 0
    layer = PLLay.fit(diagrams[train], 32, rng=0)
    model = Sequential(layer, Flatten(len(diagrams.shape)), nn.ReLU(), last)
    nn.fit(
        model,
        diagrams[train],
        (y[train] - mean) / spread,
        validation=None,
        loss=nn.squared_error if regression else nn.cross_entropy,
        optimizer=nn.Adam(0.003, weight_decay=0.1),
        epochs=60,
        anneal=True,
    )
    scores = model(diagrams[test])
    return mean + spread * scores[:, 0] if regression else scores.argmax(axis=1)


def cross_validated(model, diagrams, y, regression):
    """The accuracy, or R², of the predictions of five folds together, times 100."""
    folds = (KFold if regression else StratifiedKFold)(5, shuffle=True, random_state=0)
    predicted = np.empty_like(y)
    for train, test in folds.split(y, y):
        predicted[test] = model(diagrams, y, train, test, regression)
    return 100 * (r2_score if regression else accuracy_score)(y, predicted)


def forests(diagrams, y, regression):
    models = [partial(forest, summary) for summary in SUMMARIES.values()]
    return [cross_validated(model, diagrams, y, regression) for model in models]


def table(chosen, regression, arguments):
    columns = ["task", *SUMMARIES, "PLLay alone", "estimator", "lead"]
    print("|", " | ".join(columns), "|\n" + "|---" * len(columns) + "|")
    rows, kept_forests = [], Memory(arguments.cache, verbose=0).cache(forests)
    for name in filter(re.compile(arguments.rows).search, chosen):
        diagrams, y = chosen[name]()
        y = y if regression else np.unique(y, return_inverse=True)[1]
        theirs = kept_forests(diagrams, y, regression)
        ours = [cross_validated(m, diagrams, y, regression) for m in (pllay_alone, estimator)]
        rows.append([*theirs, *ours, ours[-1] - max(theirs)])
        show(name, rows[-1])
    if rows:
        show("**mean**", np.mean(rows, axis=0))


def show(name, row):
    print(f"| {name} |", *(f"{score:.1f} |" for score in row[:-1]), f"{row[-1]:+.1f} |", flush=True)


def orbit5k(arguments):
    clouds, labels = orbits(rng=0)
    x, held_x, y, held_y = train_test_split(
        clouds, labels, test_size=0.3, stratify=labels, random_state=0
    )
    Alpha()(x[:1])  # compiling is not timed
    start = time.process_time()
    score = PLLayClassifier(Alpha(), random_state=0).fit(x, y).score(held_x, held_y)
    print(f"ORBIT5K: {100 * score:.1f}, in {time.process_time() - start:.0f} s of CPU time")


def wild(arguments):
    """Some of the training clouds have one coordinate of -999."""
    random, kinds = np.random.default_rng(0), np.arange(600) % 2
    angles = random.uniform(0, 2 * np.pi, (600, 50, 1)) * (0.6 + 0.4 * kinds[:, None, None])
    arcs = np.dstack([np.cos(angles), np.sin(angles)]) + random.normal(0, 0.1, (600, 50, 2))
    for name, topology, (clouds, labels) in [
        ("arcs and circles", Rips(), (arcs, kinds)),
        ("short orbits", Alpha(), orbits(per_class=200, points=300, rng=2)),
    ]:
        x, held_x, y, held_y = train_test_split(clouds, labels, train_size=200, random_state=0)
        for count in 0, 11, 50:
            x[:count, 0, 0] = -999
            score = PLLayClassifier(topology, random_state=0).fit(x, y).score(held_x, held_y)
            print(f"{name}, {count} wild clouds of 200: {100 * score:.1f}")


SECTIONS = {
    "tuning": partial(table, tuning.CLASSIFICATION, False),
    "held-out": partial(table, held_out.CLASSIFICATION, False),
    "regression-tuning": partial(table, tuning.REGRESSION, True),
    "regression-held-out": partial(table, held_out.REGRESSION, True),
    "orbit5k": orbit5k,
    "wild": wild,
}


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.accuracy", description=__doc__)
    parser.add_argument(
        "sections", nargs="*", metavar="SECTION", help=f"of {', '.join(SECTIONS)} (default: all)"
    )
    parser.add_argument("--rows", default="", metavar="REGEX", help="only the tasks that match")
    parser.add_argument("--cache", metavar="FOLDER", help="keep the forests' scores there")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(SECTIONS):
        parser.error(f"no section {', '.join(unknown)}: choose from {', '.join(SECTIONS)}")
    for name in arguments.sections or SECTIONS:
        print(f"\n## {name}\n")
        SECTIONS[name](arguments)


if __name__ == "__main__":
    main()
