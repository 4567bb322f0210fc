"""What the routes are expected to cost, and how they share their time.

Choices between routes rest on these models and never on the clock, so that they repeat on any machine.
Seconds are those of one core with 512-bit vectors, fitted on shuffled labels; a factor of two does not
matter.
"""

import math

import numpy as np

from optsup.core.arrays import Ints
from optsup.core.lanes import LANE_BYTES, narrowest_type

# A proof this short is made even where none was asked for, and needs no quick search before it.
NEARLY_FREE = 1.5

# Branch and bound counts steps, each a few operations on one vector.
STEP_SECONDS = 2.5e-9
# As cheap as the call around it, so a resample may as well get its exact value.
INSTANT_STEPS = 30_000
# As cheap as a good guess, so it is tried first.
OPENING_STEPS = 20_000_000
# For each of the ten or so easier proofs that lower the bound before the real one: about a second in all.
PROBE_STEPS = 50_000_000
# Before giving up, a few longer proofs check the forecast.
LONG_PROBE_STEPS, LONG_PROBES = 800_000_000, 3
# Forecasts for boxes and extents are within this factor; for k-DNF and convex sets they run low.
FORECAST_MARGIN = 2
# A set with this share of the bound is too near it for the proof to be given up.
CLOSE_SHARE = 0.95
# Shuffled rows that a pilot tries, and the steps that each may take: well under a second in all.
PILOT_ROWS, PILOT_STEPS = 4, 40_000_000
# The last proof leaves this much of the time for easier ones, in case it fails.
PROOF_SHARE = 0.8
# Python's part in one search.
CALL_SECONDS = 4e-5
# For each point and attribute: to list who has what, and to lay that out for one weighting.
TABLE_SECONDS, LAYOUT_SECONDS = 1.5e-9, 6e-11

# On so few points a flow model is solved sooner than a guess is made.
INSTANT_FLOW_POINTS = 150
# To build and load one variable of a flow model, which cannot be interrupted.
FLOW_SECONDS = 2.5e-6
# Larger models are slow to build, to load and to stop, and so do not race a branch and bound.
RIVAL_CELLS, RIVAL_NONZEROS = 10**6, 30_000
# Enough for the root relaxation, which shows whether the model can win.
RIVAL_TRIAL_SECONDS = 1.0
# With so many terms, or attributes that leave out so few points, it starts at once.
MANY_TERMS, RARE_SHARE = 10, 0.05
# A gap of this many points' weight is one that HiGHS tends to close.
NARROW_GAP = 15

# A part may overrun its equal share by this much, since any search costs that to start.
LEAST_PART_SECONDS = 0.05
# Of many parts most are settled at once, so in the first round each may take this many shares.
MANY_PARTS, FIRST_ROUND_SHARES = 8, 4
# Parts that are made on demand are kept up to this many points in all, about 300 MB with their tables.
KEPT_PART_POINTS = 3 * 10**6
# Where parts need branch and bound, their tables are at most about this small a part of the work.
BRANCHING_OVER_TABLES = 10
# To make one such part, for each point.
PART_SECONDS = 4e-7
# Each of the four searches that make a guess for an apposition; the rest is for the proof.
ALTERNATION_SHARE = 0.1
# Python's part in one node of an apposition's search.
NODE_SECONDS = 4e-4
# Its first nodes say little about the rest, and find poor sets, so it is not given up before this.
APPOSITION_TRIAL = 10.0

# One call of a closure function, and the worth of calls in which all its members are listed.
CLOSURE_SECONDS, LISTING_SECONDS = 1e-4, 10.0
# A listing that fails leaves the other half of the time to the model.
LISTING_SHARE = 0.5

# The layered graph of upsets beats the cut up to this many edges for each arc and point,
EDGES_PER_ARC = 250
# for enough weightings to fill some of a vector, and while it fits in about 70 MB.
LAYERED_ROWS, LAYERED_EDGES = 8, 8 * 10**6
# Its states are bitsets of all points, so past this many it never fits.
LAYERED_POINTS = 20_000
# Past this many, finding that out takes longer than a cost model may.
PILOT_LAYERED_POINTS = 3000

# Long chains of tied rows make a cut this many times as slow as on continuous columns.
TIED_CUT_FACTOR = 2.5

# The hyperplanes through d points may take this much, and one anchor's simplices half as much.
HYPERPLANE_BYTES = 2**30
# Lazy rows take about this long, times this factor for each negative point that the positive ones enclose.
LAZY_SECONDS, LAZY_GROWTH = 0.015, 1.45
# To find one point's side of a hyperplane, and the points of one simplex.
SIDE_SECONDS, SIMPLEX_SECONDS = 1.2e-8, 4e-8
# Past this many enclosed points neither lazy rows nor branching has been seen to end within minutes.
MOST_ENCLOSED = 120
# Sorting one edge of the plane by its slope.
EDGE_SECONDS = 2e-7
# Copoints against all points: a model of the VC dimension is bearable up to this many pairs.
SHATTERING_ENTRIES = 3e7

# Exact counts multiply and add whole vectors of numbers; this is for one number.
PRODUCT_SECONDS = 5e-10
# To build one edge of a layered graph, and the most that fit in about 500 MB.
LAYER_EDGE_SECONDS, COUNTED_EDGES = 5e-7, 6 * 10**7
# Generators are extended in batches that outweigh Python's part, yet let a deadline through.
BATCH_SECONDS = 0.02
# The rank of a context is found in Python integers, which is quick up to this many cells.
RANKED_CELLS = 2e6


def corner_seconds(n_points: int, dimension: int) -> float:
    """To find the corners of a hull. Past Qhull's five dimensions, each point is tried against all."""
    return 4e-9 * n_points**2 * dimension * (dimension > 5)


def copoint_entries(dimension: int) -> float:
    """`SHATTERING_ENTRIES` for a model of the heaviest set. In the plane, copoints are fewer."""
    return 6e8 if dimension < 3 else 1e8


def generator_seconds(n_points: int, n_attributes: int) -> float:
    """To find what extends one generator: a pass over the points, and one over the attributes."""
    return 3e-7 + 1e-8 * n_points + 5e-10 * n_attributes


def level_generator_seconds(n_points: int, n_chains: int) -> float:
    """The same with one bitset for each chain."""
    return 2e-7 + 3e-8 * n_chains * (1 + n_points / 1000)


def bitset_generator_seconds(n_points: int, passes: int) -> float:
    """The same with a few vectorised passes."""
    return 2e-7 + 1e-10 * passes * n_points


def _lanes(weights: Ints) -> int:
    """How many sums of these weights fit in one vector."""
    return LANE_BYTES // np.dtype(narrowest_type(weights, (np.int16, np.int32, np.int64))).itemsize


def slowdown(n_cells: float) -> float:
    """Steps take up to three times as long once their table of bits is past a megabyte or two."""
    return 1 + min(2, n_cells / 10**7)


def model_seconds(n_points: int) -> float:
    """A model of which nothing is known: 10 ms to start HiGHS, and twice as long with every 15 points."""
    return 0.01 * 2 ** min(n_points / 15, 100)


def line_seconds(n_points: int) -> float:
    """A few running sums."""
    return 1.2e-8 * n_points


def grid_seconds(weights: Ints, n_starts: float) -> float:
    """From each start, every point climbs a tree, for a vector of weightings or starts at a time."""
    n = weights.shape[-1]
    return n * (4e-9 + 4.3e-9 * n_starts * math.log2(n + 1) / _lanes(weights))


def polygon_seconds(weights: Ints) -> float:
    """One pass over all edges, and one over those between positive points for each vector of starts."""
    n_positive = float((weights > 0).sum(axis=-1).mean())
    return 8e-10 * weights.shape[-1] ** 2 + 3.3e-10 * n_positive**3 / _lanes(weights)


def order_arcs(n_points: int, n_columns: int) -> float:
    """Cover pairs of independent continuous columns. Ties make fewer."""
    others = min(n_columns, 30) - 1
    each = 1.4 * (0.65 * math.log(n_points)) ** others / math.factorial(others)
    return n_points * min(each, n_points / 2 ** (others + 1))


def order_seconds(n_points: int, n_columns: int) -> float:
    """Each cover pair that is found clears a bitset of candidates."""
    return 6e-12 * order_arcs(n_points, n_columns) * n_points * max(2, n_columns - 1) * (n_columns > 1)


def cut_seconds(n_points: int, n_arcs: float) -> float:
    return 4e-6 + 1e-7 * n_points + 7e-9 * n_arcs


def staircase_seconds(n_points: int, n_steps: int) -> float:
    """A step takes a nanosecond, for sixteen weightings."""
    return 3e-9 * n_points + 7e-11 * n_steps


def layered_seconds(n_points: int, n_edges: int) -> float:
    return 1e-8 * n_points + 2e-10 * n_edges
