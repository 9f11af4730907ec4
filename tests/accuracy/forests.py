"""The usual baselines: a random forest on a fixed summary of each channel and dimension.

Every summary sees the essential bars. Ranges come from the training samples.
"""

import numpy as np
from gudhi.representations import BettiCurve, Landscape, PersistenceImage
from scipy.stats import entropy
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor


def closed(samples, train):
    """The bars, with essential ones ending a tenth past the training range, and that range."""
    ends = np.concatenate([samples[i].ravel() for i in train])
    low, high = ends[np.isfinite(ends)].min(), ends[np.isfinite(ends)].max()
    if np.isinf(ends).any():
        high += (high - low or 1) / 10
    return [np.where(np.isinf(b), np.maximum(high, b[:, :1]), b) for b in samples], [low, high]


def landscapes(samples, train):
    samples, span = closed(samples, train)
    return Landscape(num_landscapes=5, resolution=100, sample_range=span).fit_transform(samples)


def betti_curves(samples, train):
    samples, span = closed(samples, train)
    return BettiCurve(predefined_grid=np.linspace(*span, 100)).fit_transform(samples)


def images(samples, train):
    samples, _ = closed(samples, train)
    births, deaths = np.concatenate([samples[i] for i in train]).T
    longest = (deaths - births).max()
    box = [births.min(), max(births.max(), births.min() + longest / 20), 0, longest]
    return PersistenceImage(longest / 20, lambda spot: spot[1], [20, 20], box).fit_transform(
        samples
    )


def statistics(samples, train):
    """The persistence statistics of Ali et al. (2023), and the same of the essential births."""

    def described(values):
        values = values if len(values) else np.zeros(1)
        low, q10, q25, q50, q75, q90, high = np.percentile(values, [0, 10, 25, 50, 75, 90, 100])
        return [values.mean(), values.std(), q10, q25, q50, q75, q90, q75 - q25, high - low]

    def row(bars):
        finite = np.isfinite(bars[:, 1])
        (b, d), lasting = bars[finite].T, bars[~finite, 0]
        columns = [x for values in (b, d, (b + d) / 2, d - b, lasting) for x in described(values)]
        return [*columns, len(b), len(lasting), entropy(d - b) if len(b) else 0]

    return np.array([row(bars) for bars in samples])


SUMMARIES = {
    "landscapes": landscapes,
    "Betti curves": betti_curves,
    "images": images,
    "statistics": statistics,
}


def forest(summary, diagrams, y, train, test, regression):
    """The predictions for the samples `test`, of a forest that is grown on those of `train`."""
    blocks = []
    for channel in np.ndindex(diagrams.shape[1:]):
        own = list(diagrams[:, *channel])
        for dim in range(diagrams.max_dim + 1):
            samples = [sample.intervals(dim) for sample in own]
            if any(len(samples[i]) for i in train):
                blocks.append(summary(samples, train))
    rows = np.hstack(blocks)
    if regression:
        model = RandomForestRegressor(200, max_features=1 / 3, random_state=0)
    else:
        model = RandomForestClassifier(200, random_state=0)
    return model.fit(rows[train], y[train]).predict(rows[test])
