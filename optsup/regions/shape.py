"""What every shape offers."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from optsup.core.arrays import Floats, Mask
from optsup.core.axes import Axis
from optsup.core.errors import InputError
from optsup.core.frames import to_frame
from optsup.core.literals import Literal
from optsup.core.tables import column_position, require_complete
from optsup.core.words import counted
from optsup.regions.queries import as_query, as_sql
from optsup.regions.storage import VERSION, write_plain

Terms = Sequence[Sequence[Literal]]


class NoGeometry(InputError, AttributeError):
    """The shape is no figure in two columns. An AttributeError too, so that `hasattr` can ask."""


@dataclass(frozen=True, eq=False)
class Window:
    """The part of a plane in which to outline a shape.

    Attributes
    ----------
    axes : sequence of Axis
        The two columns, from a shape's `axes`.
    limits : ndarray
        For each of them, the least and greatest position.
    fixed : dict
        Cells of other columns, at which the shape is sliced.
    """

    axes: Sequence[Axis]
    limits: Floats
    fixed: Mapping[str, Any] = field(default_factory=dict)

    @property
    def names(self) -> list[str]:
        return [axis.name for axis in self.axes]

    @property
    def frame(self) -> Any:
        return rectangle(self.limits)


def rectangle(limits: Floats) -> Any:
    """As a shapely geometry, which is a segment or a point where limits coincide."""
    import shapely

    return shapely.MultiPoint([(x, y) for x in limits[0] for y in limits[1]]).convex_hull


class Shape(ABC):
    """A set of possible rows, stated in the user's columns: a hull, ball, half-space, box, upset or rule.

    Every found set has one as its `shape`, and `read_regions` returns a list of them.

    Attributes
    ----------
    text : str
        The set in words. Long lists of points are cut short.
    details : dict
        The set in full, as the cells that fix it.
    columns : tuple of str
        The columns that `contains` needs.
    label : str or None
        For a shape read from a file, its name there.
    figures : dict
        For a shape read from a file, the numbers that were reported with it.

    Examples
    --------
    >>> import optsup
    >>> shape = optsup.maximize(optsup.Boxes([1, 2, 3, 4]), [-1, 2, 3, -1]).shape
    >>> shape, shape.contains([0, 2.5]).tolist()
    (<Box: 2 <= x0 <= 3>, [False, True])
    """

    # The name of the shape in files.
    kind: ClassVar[str] = "rows"
    text: str
    details: dict[str, Any]
    axes: tuple[Axis, ...] = ()
    is_spherical = False
    label: str | None = None
    figures: Mapping[str, Any] = {}

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.text}>"

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(axis.name for axis in self.axes)

    def contains(self, table: Any) -> Mask:
        """Which rows of a table lie in the set, its boundary included.

        The answer is as exact as the search: on the rows that were searched, it equals `members`.

        Parameters
        ----------
        table : DataFrame or array
            A pandas, polars or pyarrow table with the set's columns, which are matched by name; others are
            ignored. The columns of an array are called x0, x1, ...

        Returns
        -------
        ndarray of bool
            One for each row. In a rule, a comparison with an empty cell is false.

        Raises
        ------
        InputError
            If a column is absent or holds another kind of value, if a cell is empty and the set is no rule,
            or if the family had no columns.

        Examples
        --------
        >>> import optsup
        >>> triangle = optsup.maximize(optsup.ConvexSets([[0, 0], [1, 0], [0, 1]]), [1, 1, 1])
        >>> triangle.contains([[0.7, 0.3], [0.7, 0.31]]).tolist()
        [True, False]
        """
        frame = to_frame(table, "table", only=self.columns or None)
        for name in self.columns:
            column_position(name, frame.columns)
            require_complete(frame[name], f"Column {name!r}", allow_missing=True)
        return self.holds(frame) if len(frame) else np.zeros(0, bool)

    @abstractmethod
    def holds(self, frame: pd.DataFrame) -> Mask:
        """`contains`, for a frame that has rows and the set's columns.

        Parameters
        ----------
        frame : pandas.DataFrame
            The rows, with no infinite value.

        Returns
        -------
        ndarray of bool
            One for each row.
        """

    @property
    def terms(self) -> Terms | None:
        """The set as an OR of ANDs of statements about single columns, if it is one."""
        return None

    def _require_terms(self) -> Terms:
        if (terms := self.terms) is None:
            raise InputError(
                f"Only rules, boxes, upsets and stars can be written as a query; this set is {self.text}. "
                "Use contains, or optsup apply."
            )
        return terms

    def to_sql(self) -> str:
        """The set as the condition of a WHERE clause, in standard SQL.

        Returns
        -------
        str
            Names are in double quotes and text in single ones, as SQLite, PostgreSQL and DuckDB read them.

        Raises
        ------
        InputError
            If the set is no rule, box, upset or star, or its text holds a NUL character.

        Examples
        --------
        >>> import optsup
        >>> optsup.maximize(optsup.Extents.from_table({"pub": ["Joe's", "Ann"]}), [1, -1]).to_sql()
        '"pub" = \\'Joe\\'\\'s\\''
        """
        return as_sql(self._require_terms())

    def to_query(self) -> str:
        """The set as an expression for `pandas.DataFrame.query`.

        Returns
        -------
        str
            Names are in backticks, and values are quoted.

        Raises
        ------
        InputError
            If the set is no rule, box, upset or star, or has a name or a number that pandas cannot read.

        Examples
        --------
        >>> import optsup
        >>> optsup.maximize(optsup.Boxes({"my age": [1, 2, 3, 4]}), [-1, 2, 3, -1]).to_query()
        '`my age` >= 2 and `my age` <= 3'
        """
        return as_query(self._require_terms())

    def to_dict(self) -> dict[str, Any]:
        """The set as plain JSON values, from which `read_regions` builds the same shape again.

        Returns
        -------
        dict
            The format's "version", the kind of "shape", its "description", and the keys of that kind.

        Examples
        --------
        >>> import optsup
        >>> optsup.maximize(optsup.Boxes([1, 2, 3, 4]), [-1, 2, 3, -1]).to_dict()["intervals"]
        {'x0': [2, 3]}
        """
        return {"version": VERSION, "shape": self.kind, "description": self.text, **self._fields()}

    def _fields(self) -> dict[str, Any]:
        return {"details": write_plain(self.details)}

    @staticmethod
    def from_dict(record: Mapping[str, Any]) -> "Shape":
        """The inverse of `to_dict`.

        Parameters
        ----------
        record : dict
            What `to_dict` gave, or one region of a file.

        Returns
        -------
        Shape
            Of the kind that was written.

        Raises
        ------
        InputError
            If `record` is damaged, or was written by a later optsup.
        """
        kinds, pending = {}, [Shape]
        while pending:
            pending += (kind := pending.pop()).__subclasses__()
            if "_from_fields" in vars(kind):
                kinds[kind.kind] = kind
        try:
            require_version(record["version"])
            if record["shape"] not in kinds:
                raise InputError(f"There is no shape called {record['shape']!r}. Upgrade optsup.")
            shape = kinds[record["shape"]]._from_fields(record)
            vars(shape).update(label=record.get("label"), figures=dict(record.get("figures", {})))
        except InputError:
            raise
        except (LookupError, TypeError, ValueError, ArithmeticError, AttributeError) as error:
            problem = f"{error} is missing" if isinstance(error, KeyError) else error
            raise InputError(f"A region is damaged ({problem}). Write it again with optsup.") from None
        return shape

    @staticmethod
    def _from_fields(record: Mapping[str, Any]) -> "Shape":
        return Rows(record["description"], record["details"])

    def outline(self, window: Window) -> Any:
        """The set as a figure in two columns.

        Parameters
        ----------
        window : Window
            The columns, and where an unbounded set ends.

        Returns
        -------
        shapely.Geometry or None
            None if the set depends on other columns too.
        """
        return None

    @property
    def __geo_interface__(self) -> dict[str, Any]:
        """The set as a GeoJSON geometry (RFC 7946). An unbounded one ends at the range of the data."""
        import shapely

        if len(self.axes) != 2 or any(axis.kind not in ("number", "decimal") for axis in self.axes):
            held = f"is stated in {counted(len(self.axes), 'column')}"
            held = held if len(self.axes) != 2 else "has categories or times"
            reason = f"this one {held}" if self.axes else "this one is a rule, or has no columns"
            raise NoGeometry(f"Only a set in two columns of numbers has a geometry; {reason}.")
        if (outline := self.outline(self._extent())) is None:
            raise NoGeometry(
                "This set has no geometry, as it also depends on a column that is no coordinate."
            )
        if outline.is_empty:
            return {"type": "GeometryCollection", "geometries": []}
        return dict(write_plain(shapely.orient_polygons(outline).__geo_interface__))

    def _extent(self) -> Window:
        spans = [(-180, 180), (-90, 90)] if self.is_spherical else [axis.span for axis in self.axes]
        return Window(self.axes, np.array(spans, float))


def require_version(version: Any) -> None:
    if version != VERSION:
        raise InputError(
            f"The regions have format {version!r}, and this optsup reads {VERSION}. Upgrade optsup."
        )


@dataclass(frozen=True)
class Rows(Shape):
    """A set that is known only by its rows, as in a family that has no columns. Also called `Description`.

    Parameters
    ----------
    text : str
        The set in words.
    details : dict, optional
        Anything else that fixes it.

    Examples
    --------
    >>> import optsup
    >>> optsup.Description("the first 3 rows", {"length": 3}).details
    {'length': 3}
    """

    text: str
    details: dict[str, Any] = field(default_factory=dict)

    def holds(self, frame: pd.DataFrame) -> Mask:
        raise InputError(
            f"This set ({self.text}) is not stated in any columns, so it says nothing of other rows. "
            "Use its members."
        )
