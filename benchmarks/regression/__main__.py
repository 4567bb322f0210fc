"""python -m benchmarks.regression --data FOLDER [PART ...]"""

from pathlib import Path

import click
from threadpoolctl import threadpool_limits

from benchmarks.regression import chance, real, synthetic

# Scaling comes first, so that its peak memory is its own.
PARTS = ("scaling", "recovery", "covers", "chance", "wide", "real", "classes")


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(PARTS))
@click.option("--data", type=click.Path(exists=True, file_okay=False, path_type=Path), help="The CSV files.")
@click.option("--first-seed", default=0, help="The first seed of planted data, and the first split.")
@click.option("--splits", default=5, show_default=True, help="Splits of each real data set.")
@click.option("--plot", metavar="OUT", help="Draw risk against coverage on the four data sets.")
def main(parts, data, first_seed, splits, plot):
    """Run the regression benchmarks, or the named parts, on one core."""
    if data is None and (plot or {"real", "classes"} & set(parts)):
        raise click.UsageError(
            f"Give --data, a folder with {', '.join(f'{name}.csv' for name in real.DRAWN)}."
        )
    seeds, split_numbers = range(first_seed, first_seed + 10), range(first_seed, first_seed + splits)
    jobs = {
        "scaling": synthetic.scaling,
        "recovery": lambda: synthetic.recovery(seeds),
        "covers": lambda: synthetic.covers(seeds),
        "chance": lambda: chance.report(seeds),
        "wide": synthetic.wide,
        "classes": lambda: real.classes(data, split_numbers) if data else print("Skipped: no --data."),
        "real": lambda: real.compare(data, split_numbers) if data else print("Skipped: no --data."),
    }
    with threadpool_limits(1):
        for part in parts or PARTS:
            print(f"\n== {part}", flush=True)
            jobs[part]()
        if plot:
            real.draw(data, split_numbers, plot)


if __name__ == "__main__":
    main()
