"""How the VC dimension and counts spend their work and time.

An effort is modelled seconds, so that it ends at the same point on any machine. A share is of the time left,
and matters only under a tight time limit.
"""

# For a first try at listing the members, which ends most small cases; and for any exact count under "auto".
GLANCE, AFFORDABLE = 0.5, 10.0
# About as many members as an affordable listing visits.
LISTABLE = 3e7
# With so few points, every subset can be tried for membership.
MOST_TRIED_POINTS = 12
# An exact count that fails must leave time for the estimate, and h must leave most of that for sampling.
EXACT_SHARE, DEPTH_SHARE, DEPTH_SECONDS = 0.5, 0.25, 10
# The least effort for one of many parts: less would not count even a tiny one.
PART_EFFORT = 0.05
# A batch of chains should outweigh Python's part, and the spread between this many gives the error.
BATCH_SECONDS, LEAST_BATCHES = 0.002, 20

# Branch and bound for h, before the model on HiGHS gets its turn and half the time.
BRANCHING_EFFORT, BRANCHING_SHARE = 20.0, 0.5
# Past this h the generators are seldom few enough to walk, and the model gets its turn almost at once.
DEEP, DEEP_EFFORT = 24, 0.3
# A population of chains that looks for a large generator: its work for each size, and the time for all.
POPULATION_SECONDS, POPULATION_SHARE = 0.01, 0.5
# A union's parts first get half the time for their own h, and then a little for counts, which limit it.
PARTS_SHARE, COUNTING_SHARE, COUNTING_EFFORT = 0.5, 0.25, 0.1
# Under a named solver, the greedy passes only give the model its start.
START_SHARE = 0.2
# More passes seldom find a larger set; and the rate at which Python checks subsets.
GREEDY_PASSES, SUBSETS_A_SECOND = 10, 20_000
