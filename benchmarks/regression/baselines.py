"""Two rivals of conditional regression. Each gives held-out predictions, and its risk for each."""

import itertools

import numpy as np
from sklearn.ensemble import RandomForestRegressor


def best_subset(X, y, sparsity):
    """The least-squares rule on the best `sparsity` columns, as a function, and its sum of squares."""
    centre, scale, level = X.mean(axis=0), X.std(axis=0), y.mean()
    scale[scale < 1e-12] = 1
    Z = (X - centre) / scale
    gram, cross = Z.T @ Z + 1e-8 * np.eye(X.shape[1]), Z.T @ (y - level)
    supports = np.array(list(itertools.combinations(range(X.shape[1]), sparsity or X.shape[1])))
    fits = np.linalg.solve(gram[supports[:, :, None], supports[:, None]], cross[supports][..., None])[..., 0]
    best = (fits * cross[supports]).sum(axis=1).argmax()

    def rule(rows):
        return level + ((rows - centre) / scale)[:, supports[best]] @ fits[best]

    return rule, ((rule(X) - y) ** 2).sum()


def model_tree(X, y, X_test, sparsity, depth=3):
    """A greedy tree on quartile cuts with a rule in each leaf. A row's risk is its leaf's training error."""
    cuts = [
        (j, cut) for j, column in enumerate(X.T) for cut in np.unique(np.quantile(column, [0.25, 0.5, 0.75]))
    ]
    least = max(20, 2 * ((sparsity or X.shape[1]) + 1))

    def leaves(rows, test_rows, depth):
        splits = []
        for j, cut in cuts if depth else ():
            sides = rows & (X[:, j] > cut), rows & (X[:, j] <= cut)
            if min(side.sum() for side in sides) >= least:
                splits.append((sum(best_subset(X[side], y[side], sparsity)[1] for side in sides), j, cut))
        if not splits:
            rule, error = best_subset(X[rows], y[rows], sparsity)
            return [(error / rows.sum(), rule, test_rows)]
        _, j, cut = min(splits)
        above, test_above = X[:, j] > cut, X_test[:, j] > cut
        return leaves(rows & above, test_rows & test_above, depth - 1) + leaves(
            rows & ~above, test_rows & ~test_above, depth - 1
        )

    predicted, risk = np.zeros((2, len(X_test)))
    for error, rule, test_rows in leaves(np.ones(len(X), bool), np.ones(len(X_test), bool), depth):
        predicted[test_rows], risk[test_rows] = rule(X_test[test_rows]), error
    return predicted, risk


def selective(X, y, X_test, sparsity):
    """The global rule, abstaining where a random forest expects a large error."""
    rule, _ = best_subset(X, y, sparsity)
    forest = RandomForestRegressor(100, min_samples_leaf=5, max_features=1 / 3, random_state=0)
    return rule(X_test), forest.fit(X, (rule(X) - y) ** 2).predict(X_test)


def loss_at(coverage, predicted, risk, y):
    """The mean squared error on exactly this share of the rows, least risk first; ties count in part."""
    _, level, counts = np.unique(risk, return_inverse=True, return_counts=True)
    shares = np.clip((coverage * len(y) - (counts.cumsum() - counts)) / counts, 0, 1)
    return np.average((predicted - y) ** 2, weights=shares[level])
