"""How often the global fit is returned where no condition is better, on data chosen to mislead a search."""

import numpy as np

from optsup.regression import ConditionalRegressor


def linear(rng, m=400, d=6, noise=lambda rng, m: rng.normal(size=m), slope=1.0):
    X = rng.normal(size=(m, d))
    return {"X": X, "y": slope * X @ rng.normal(size=d) + noise(rng, m)}


def booleans(rng):
    return {"X": rng.random((1000, 20)) < 0.5, "y": rng.normal(size=1000)}


def repeated(rng):
    return {name: np.repeat(values, 3, axis=0) for name, values in linear(rng, 200).items()}


CASES = {
    "noise, 400 x 6": (lambda rng: linear(rng, slope=0), {}),
    "noise, 60 x 3": (lambda rng: linear(rng, 60, 3, slope=0), {}),
    "noise, 20 Booleans": (booleans, {"sparsity": 2}),
    "noise, 0/1 target": (lambda rng: linear(rng, noise=lambda rng, m: rng.random(m) < 0.3, slope=0), {}),
    "linear, 2,000 x 4": (lambda rng: linear(rng, 2000, 4), {}),
    "linear, 300 x 15": (lambda rng: linear(rng, 300, 15), {"coverage": 0.5}),
    "linear, lognormal noise": (lambda rng: linear(rng, noise=lambda rng, m: rng.lognormal(size=m)), {}),
    "linear, Cauchy noise": (lambda rng: linear(rng, noise=lambda rng, m: rng.standard_cauchy(m)), {}),
    "linear, each row thrice": (repeated, {}),
    "linear, uneven weights": (lambda rng: linear(rng) | {"sample_weight": rng.lognormal(size=400)}, {}),
    "linear, both options": (linear, {"prediction_column": True, "hinges": True}),
}


def report(seeds):
    print(f"{'data':<26}global fit returned")
    total = 0
    for number, (name, (make, options)) in enumerate(CASES.items()):
        count = 0
        for seed in seeds:
            model = ConditionalRegressor(random_state=seed, **options)
            count += model.fit(**make(np.random.default_rng([number, seed]))).condition_ == "TRUE"
        print(f"{name:<26}{count:>3} of {len(seeds)}", flush=True)
        total += count
    print(f"{'all':<26}{total:>3} of {len(seeds) * len(CASES)}")
