"""The quick search for convex sets and half-spaces in three or more columns: a few flat faces."""

from collections.abc import Callable

import numpy as np

from optsup.algorithms.planes import along_the_pull, best_level, tilt
from optsup.algorithms.separation import Separator
from optsup.core.arrays import Array, Floats, Ints, Mask
from optsup.core.deadline import Deadline
from optsup.core.search import Search
from optsup.families.quick.base import Quick
from optsup.families.quick.cells import cell_means, rank_cells
from optsup.families.quick.frame import Frame
from optsup.families.quick.rules import Rules
from optsup.families.quick.vocabulary import Vocabulary

# The half-space `normal . (x - x[edge]) >= 0`, as (normal, edge).
Facet = tuple[Floats, int]
# A half-space as its normal and its points.
_Face = tuple[Floats, Mask]
MOST_FACETS = 12
# Points visited by the tilting steps of one `refine`, and what a step costs beside them.
_TILTING_WORK, _STEP_OVERHEAD = 1e7, 800
# A face must add this share to the weight, to be worth its place in a description.
_LEAST_GAIN = 0.002


class Polytopes(Quick):
    """Slabs along fixed directions, alone or within the half-space that the weights point to.

    `remember` is told the facets of each set that `rough` or `refine` gives out.
    """

    def __init__(
        self,
        points: Array,
        mass: Ints,
        remember: Callable[[Mask, list[Facet]], None],
        most_facets: int = MOST_FACETS,
        cell_of_point: Ints | None = None,
    ) -> None:
        self._frame, self._separator = Frame(list(points.T)), Separator(list(points.T))
        self._remember, self._most = remember, most_facets
        directions = self._frame.directions()
        self._normals = np.vstack([directions, -directions])
        words = Vocabulary.of(self._frame.chains(directions), 1 if most_facets == 1 else None)
        if cell_of_point is None:
            cell_of_point = rank_cells(words.chains.depth[: points.shape[1]], mass)
        super().__init__(cell_of_point)
        self._rules = Rules(words, mass, cell_of_point=cell_of_point)

        white, share = self._frame.white, self.on_cells(mass) / mass.sum()
        self._cells = np.ascontiguousarray(cell_means(cell_of_point, white, mass).T)
        tamed = cell_means(cell_of_point, np.clip(white, -4, 4), mass)
        tamed -= share @ tamed
        covariance = (tamed.T * share) @ tamed + 1e-2 * np.eye(len(self._cells))
        self._pulls = np.ascontiguousarray(np.linalg.solve(covariance, tamed.T))
        self.seconds = self._rules.seconds * min(most_facets, 2) + 1e-9 * (
            self._cells.size + 3 * self.n_cells
        )
        self.method = (
            f"a local search among {'half-spaces' if most_facets == 1 else 'sets with a few flat faces'}"
        )

    def vocabulary(self) -> Vocabulary:
        return self._rules.vocabulary()

    def values(self, cell_weights: Ints, deadline: Deadline) -> Ints:
        alone = self._rules.values(cell_weights, deadline)
        within, inside, _ = along_the_pull(self._cells, self._pulls, cell_weights[: len(alone)])
        if self._most > 1 and len(alone):
            within = self._rules.values(cell_weights[: len(alone)] * inside, deadline)
        return np.maximum(alone[: len(within)], within)

    def _candidates(self, cell_weights: Ints) -> list[tuple[Mask, Ints, Floats | None]]:
        """Best first: the cells, the conditions on fixed directions, and the weights' own normal if used."""
        _, (inside,), (pull,) = along_the_pull(self._cells, self._pulls, cell_weights[None])
        (alone,), cells = self._rules.rule(cell_weights)
        within = np.zeros((0, 4), np.int64)
        if self._most > 1:
            (within,), kept = self._rules.rule(cell_weights * inside)
            inside = inside & kept
        found = [(cells, alone, None), (inside, within, self._frame.mixing @ pull if pull.any() else None)]
        return sorted(found, key=lambda it: -cell_weights[it[0]].sum())

    def best(self, cell_weights: Ints) -> Mask:
        return self._candidates(cell_weights)[0][0]

    def _faces(self, conditions: Ints, pull: Floats | None, weights: Ints) -> list[_Face]:
        words = self._rules.vocabulary()
        levels = words.levels(conditions)
        faces = [(self._normals[j], words.chains.depth[j] >= levels[j]) for j in np.flatnonzero(levels)]
        if pull is not None:
            faces.insert(0, (pull, np.ones(len(weights), bool)))
        return faces[: self._most]

    def rough(self, point_weights: Ints) -> Mask:
        _, conditions, pull = self._candidates(self.on_cells(point_weights))[0]
        return self._settled(self._faces(conditions, pull, point_weights), point_weights)

    def refine(self, search: Search) -> None:
        weights, frame, rng = search.weights, self._frame, np.random.default_rng(0)
        everything, axes = np.ones(len(weights), bool), np.eye(len(frame.spread))
        starts = [self._faces(*it[1:], weights) for it in self._candidates(self.on_cells(weights))]
        search.offer(self._settled(starts[0], weights))
        for axis in np.vstack([axes, -axes]):
            if best_level(*frame.heights(axis), weights)[0] > search.value:
                search.offer(self._settled([(axis, everything)], weights))
            if search.deadline.expired:
                return
        steps = _TILTING_WORK / (len(weights) * (1 + len(axes) / 20) + _STEP_OVERHEAD)
        each = int(np.clip(steps / (6 * self._most), 4, 20 if self._most > 1 else 150))
        lifted, best = np.column_stack([frame.white, everything]), starts[0]
        for attempt in range(
            int(np.clip(steps / (3 * each * min(self._most, 6)), 1, min(60, 1 + len(weights) // 3)))
        ):
            if search.over:
                break
            # After the two starts, some faces of the best set are dropped and found anew.
            faces = starts[attempt] if attempt < 2 else [face for face in best if rng.random() < 0.5]
            faces, before = self._improved(faces, lifted, weights, each, rng, search.deadline), search.value
            search.offer(self._settled(faces, weights))
            best = faces if search.value > before else best

    def _improved(
        self,
        faces: list[_Face],
        lifted: Floats,
        weights: Ints,
        steps: int,
        rng: np.random.Generator,
        deadline: Deadline,
    ) -> list[_Face]:
        """Tilt each face given the others, and add faces while they pay."""
        frame = self._frame
        for _ in range(2):
            place = 0
            while place <= min(len(faces), self._most - 1) and not deadline.expired:
                others = faces[:place] + faces[place + 1 :]
                inside = _within(others, len(weights)) & (weights != 0)
                own, held, is_new = lifted[inside], weights[inside], place == len(faces)
                plane: Floats = rng.normal(size=(lifted.shape[1],))
                if not is_new and faces[place][1].any():
                    plane[:-1] = frame.unmixing @ faces[place][0]
                    plane[-1] = 1e-9 - (frame.white @ plane[:-1])[faces[place][1]].min()
                plane = tilt(own, held, plane / np.linalg.norm(plane), steps, rng, deadline)
                side = lifted @ plane > 0
                if held @ side[inside] - held.sum() > _LEAST_GAIN * abs(held.sum()):
                    faces, place = (
                        [*others[:place], (frame.mixing @ plane[:-1], side), *others[place:]],
                        place + 1,
                    )
                else:
                    faces, place = others, place + is_new
        return faces

    def _settled(self, faces: list[_Face], weights: Ints) -> Mask:
        """A true member: each face gets a short normal and its best level, clear of rounding."""
        frame, faces, facets = self._frame, list(faces), []
        for place, (normal, _) in enumerate(faces):
            normal, others = (
                self._shortened(normal),
                _within(faces[:place] + faces[place + 1 :], len(weights)),
            )
            side = best_level(*frame.heights(normal), weights * others)[1]
            if not side.any():
                return side
            is_idle = bool(side[others].all())
            faces[place] = normal, side | is_idle
            if not is_idle:
                facets.append((normal, self._separator.lowest(normal, np.flatnonzero(side))))
        self._remember(members := _within(faces, len(weights)), facets)
        return members

    def _shortened(self, normal: Floats) -> Floats:
        """With as few digits as leave the heights nearly as they are."""
        frame = self._frame
        parts, offsets = np.abs(normal) * frame.spread, frame.sample[:500] - frame.centre
        if not parts.any():
            return normal
        normal = np.where(parts > 1e-9 * parts.max(), normal, 0) / abs(normal[parts.argmax()])
        for digits in (3, 4, 6, 9):
            short = np.array([float(f"{value:.{digits}g}") for value in normal])
            if np.quantile(np.abs(offsets @ (short - normal)), 0.9) <= 3e-4 * np.quantile(
                np.abs(offsets @ normal), 0.9
            ):
                return short
        return normal


def _within(faces: list[_Face], n_points: int) -> Mask:
    inside = np.ones(n_points, bool)
    for _, side in faces:
        inside &= side
    return inside
