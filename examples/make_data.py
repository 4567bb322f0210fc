"""Write the simulated example files beside this script."""

from pathlib import Path

import numpy as np
import pandas as pd


def trees(rng):
    """A forest plot, in metres, where disease is more common in one oblique patch."""
    x, y = (100 * rng.random((2, 240))).round(1)
    along, across = (x - 38 + y - 58) / 2**0.5, (x - 38 - y + 58) / 2**0.5
    in_patch = (along / 42) ** 2 + (across / 20) ** 2 < 1
    diseased = rng.random(len(x)) < np.where(in_patch, 0.8, 0.25)
    return pd.DataFrame({"x": x, "y": y, "status": np.where(diseased, "diseased", "healthy")})


def survey(rng):
    """Two regions with the same income and health on their own, which go together only in the north."""
    north = rng.random(1200) < 0.5
    fortune, noise = rng.normal(size=(2, len(north)))
    health = np.where(north, 0.8 * fortune + 0.6 * noise, noise)
    return pd.DataFrame(
        {
            "region": np.where(north, "north", "south"),
            "income": (30 * np.exp(0.4 * fortune)).round(-1).astype(int),
            "health": np.array(["poor", "fair", "good"])[np.digitize(health, [-0.6, 0.4])],
            "age": rng.integers(18, 90, len(north)),
            "weight": rng.uniform(0.5, 2, len(north)).round(2),
        }
    )


def trial(rng):
    """A dose that acts cleanly on older non-smokers. Some weights were not recorded."""
    table = pd.DataFrame(
        {
            "age": rng.choice([30, 50, 70], 900),
            "smoker": rng.random(900) < 0.3,
            "site": rng.choice(["north", "south", "west"], 900),
            "dose": rng.uniform(0, 4, 900).round(1),
            "weight": np.where(rng.random(900) < 0.2, np.nan, rng.normal(75, 12, 900).round()),
        }
    )
    clean = 1.2 * table.dose + 0.3 + rng.normal(0, 0.2, 900)
    responds = (table.age > 30) & ~table.smoker
    return table.assign(response=np.where(responds, clean, rng.normal(2, 2, 900)).round(2))


if __name__ == "__main__":
    for make in (trees, survey, trial):
        make(np.random.default_rng(1)).to_csv(Path(__file__).with_name(f"{make.__name__}.csv"), index=False)
