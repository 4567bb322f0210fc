"""The meet-distributive cover, against brute force."""

import numpy as np
import oracles
import pytest
from cases import CASES, instances
from hypothesis import given, settings
from hypothesis import strategies as st

import optsup


@pytest.mark.parametrize("name", CASES)
@settings(max_examples=max(3, settings().max_examples // 8))
@given(data=st.data())
def test_the_cover_is_meet_distributive_and_holds_every_member(name, data):
    family, sets, _ = data.draw(instances(name, most_rows=7))
    cover, rows = family.meet_distributive_cover(), range(family.n_rows)
    members = {one for one in oracles.subsets(rows) if one in cover}
    assert sets <= members == oracles.intersections(members, family.n_rows)
    # Each member has one minimal generator just if they are as many as the shattered sets of distinct rows.
    distinct = set(cover.first_rows.tolist())
    assert len(members) == sum(one <= distinct for one in oracles.shattered_sets(members, family.n_rows))
    assert cover.is_meet_distributive() and optsup.count(cover).value == len(members)
    assert optsup.maximize(cover, np.arange(family.n_rows) % 3 - 1).description


def test_a_meet_distributive_family_is_its_own_cover():
    for family in (optsup.Upsets([[1, 2], [2, 1]]), optsup.Extents([[1, 1], [1, 0], [0, 1]])):
        assert family.meet_distributive_cover() is family


def test_nested_attributes_share_a_chain_in_any_order():
    depth = np.array([0, 1, 1, 2, 3])
    family = optsup.Extents(np.column_stack([depth > 2, depth > 0, depth > 1, depth % 2 == 0]))
    assert optsup.vc_dimension(family.meet_distributive_cover()).upper == 2
