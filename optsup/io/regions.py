"""Found sets in JSON and GeoJSON files."""

import json
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from optsup.core.errors import InputError
from optsup.core.files import replacing, require_suffix
from optsup.io.files import reading
from optsup.regions import Found, Shape
from optsup.regions.shape import NoGeometry, require_version
from optsup.regions.storage import VERSION, write_plain

_FORMAT = "optsup-regions"


def write_regions(
    labelled: Mapping[str, Found | Shape],
    path: str | Path,
    figures: Mapping[str, Mapping[str, Any]] | None = None,
) -> None:
    """Save found sets, each with its label and figures, for `read_regions`, `optsup apply` or a map.

    Parameters
    ----------
    labelled : dict
        From a label of your choice to a found set, such as `test.plus`, or to a shape.
    path : str or Path
        A name that ends in .json, or in .geojson for a feature collection (RFC 7946).
    figures : dict, optional
        For any of the labels, a dictionary of further numbers to save. NaN and infinity become null.

    Raises
    ------
    InputError
        If the name has another ending, or the file cannot be written.

    Warns
    -----
    UserWarning
        For each set in GeoJSON that is no figure in two columns of numbers. Its geometry is null.

    Examples
    --------
    >>> import optsup
    >>> best = optsup.maximize(optsup.Boxes([1, 2, 3, 4]), [-1, 2, 3, -1])
    >>> optsup.write_regions({"best": best}, "best.json")
    """
    is_map = require_suffix(path, (".json", ".geojson")) == ".geojson"
    if not isinstance(labelled, Mapping) or not all(
        isinstance(it, Found | Shape) for it in labelled.values()
    ):
        raise InputError('Give the regions as a dictionary from labels to found sets: {"D+": test.plus}.')
    records = [{"label": str(label), **found.to_dict()} for label, found in labelled.items()]
    for record, label in zip(records, labelled, strict=True):
        record["figures"] = record.get("figures", {}) | write_plain((figures or {}).get(label, {}))
    content: dict[str, Any] = {"format": _FORMAT, "version": VERSION}
    if is_map:
        features = [_feature(record, found) for record, found in zip(records, labelled.values(), strict=True)]
        content = {"type": "FeatureCollection", **content, "features": features}
    else:
        content["regions"] = records
    with replacing(path) as draft:
        draft.write_text(json.dumps(content, allow_nan=False) + "\n", encoding="utf-8")


def _feature(record: dict[str, Any], found: Found | Shape) -> dict[str, Any]:
    """Map programs show flat properties, so the figures stand beside the whole record."""
    properties = {key: record[key] for key in ("label", "description")} | record["figures"]
    try:
        geometry = found.__geo_interface__
    except NoGeometry as error:
        warnings.warn(f"Region {record['label']!r} is written without a geometry. {error}", stacklevel=4)
        geometry, properties["no_geometry"] = None, str(error)
    return {"type": "Feature", "geometry": geometry, "properties": properties, "region": record}


def read_regions(path: str | Path) -> list[Shape]:
    """Read the sets that `--regions` or `write_regions` saved.

    Parameters
    ----------
    path : str or Path
        A .json or .geojson file from optsup. One `to_dict()`, or a list of them, saved as JSON also serves.

    Returns
    -------
    list of Shape
        In the order of the file, each with `contains`, its `label` and its `figures`.

    Raises
    ------
    InputError
        If the file is missing, damaged, not from optsup, or from a later optsup.

    Examples
    --------
    >>> import optsup
    >>> best = optsup.maximize(optsup.Boxes([1, 2, 3, 4]), [-1, 2, 3, -1])
    >>> optsup.write_regions({"best": best}, "best.json")
    >>> (shape,) = optsup.read_regions("best.json")
    >>> shape.label, shape.figures["value"], shape.contains([2.5, 7]).tolist()
    ('best', 5, [True, False])
    """
    with reading(Path(path)):
        try:
            records = _records(json.loads(Path(path).read_bytes()))
        except InputError:
            raise
        except (ValueError, LookupError, TypeError, RecursionError):
            raise InputError(
                "This is not a whole file of optsup's regions. Write one with --regions or write_regions."
            ) from None
        return [Shape.from_dict(record) for record in records]


def _records(content: Any) -> list[Any]:
    if isinstance(content, list):
        return content
    if "shape" in content:
        return [content]
    if content["format"] != _FORMAT:
        raise ValueError
    require_version(content["version"])
    return [it["region"] for it in content["features"]] if "features" in content else list(content["regions"])
