"""The reference system in a LAS header: as WKT, or before version 1.4 as GeoTIFF's keys."""

from contextlib import suppress
from typing import Any

import numpy as np

from valleys.tables.crs import system
from valleys.tables.wording import Message

_RECORDS = "LASF_Projection"
_MODEL, _PROJECTED = 1024, 1
_MAP_UNIT, _HEIGHTS, _HEIGHT_UNIT = 3076, 4096, 4099
_OWN_MAP = 'LOCAL_CS["the file\'s own",UNIT["metre",1]]'
_OWN_HEIGHTS = 'VERT_CS["unknown",VERT_DATUM["unknown",2005],UNIT["metre",1]]'


def read_crs(header: Any) -> str | None:
    """laspy reads the WKT or the map's code, but not the keys for units and heights."""
    from pyproj.crs import CompoundCRS
    from pyproj.exceptions import CRSError

    try:
        crs = header.parse_crs()
    except CRSError:
        raise ValueError(Message("The file's reference system is not known. Give {crs}.")) from None
    records = [*header.vlrs, *(header.evlrs or [])]
    keys = {key.id: key.value_offset for each in records for key in getattr(each, "geo_keys", ())}
    if keys.get(_MODEL) == _PROJECTED and (crs is None or crs.is_geographic):
        crs = _in_unit(system(_OWN_MAP), keys.get(_MAP_UNIT))
    elif crs and crs.is_projected and not any(getattr(each, "string", "") for each in records):
        crs = _in_unit(crs, keys.get(_MAP_UNIT)) or crs
    if not crs or len(crs.axis_info) > 2:
        return crs and str(crs.srs)
    heights = None
    with suppress(ValueError):  # Old files have the code of a datum here.
        heights = named if (named := system(f"EPSG:{keys.get(_HEIGHTS)}")).is_vertical else None
    heights = _in_unit(heights or system(_OWN_HEIGHTS), keys.get(_HEIGHT_UNIT)) or heights
    if heights and not np.isclose(_metres(heights), _metres(crs)):
        crs = CompoundCRS(crs.name, [crs, heights])
    return str(crs.srs)


def write_crs(header: Any, crs: str) -> None:
    """Replace every record of the earlier system."""
    from laspy.vlrs.geotiff import create_geotiff_projection_vlrs
    from laspy.vlrs.known import GeoKeyEntryStruct, WktCoordinateSystemVlr
    from pyproj.exceptions import CRSError

    for records in header.vlrs, header.evlrs or []:
        records[:] = [each for each in records if each.user_id != _RECORDS]
    wkt = (whole := system(crs)).to_wkt()
    with suppress(CRSError):  # LAS asks for the WKT of 2001, which a few systems lack.
        wkt = whole.to_wkt("WKT1_GDAL")
    header.vlrs.append(WktCoordinateSystemVlr(wkt))
    flat, *heights = whole.sub_crs_list or [whole.to_2d()]
    if header.version.minor >= 4:
        header.global_encoding.wkt = True
    elif code := flat.to_epsg(90):
        keys, citation = create_geotiff_projection_vlrs(system(f"EPSG:{code}"))
        codes = filter(None, (each.to_epsg(90) for each in heights))
        keys.geo_keys += [GeoKeyEntryStruct(_HEIGHTS, 0, 1, each) for each in codes]
        keys.geo_keys_header.number_of_keys = len(keys.geo_keys)
        header.vlrs.extend([keys, citation])


def _in_unit(crs: Any, code: int | None) -> Any:
    """Return the system with its axes in the unit that has this EPSG code, if any has."""
    from pyproj import CRS
    from pyproj.database import get_units_map

    units = get_units_map("EPSG", "linear").values()
    if not (unit := next((each for each in units if each.code == str(code)), None)):
        return None
    if np.isclose(unit.conv_factor, _metres(crs), rtol=1e-9, atol=0):
        return crs
    described = crs.to_json_dict()
    described.pop("id", None)
    for axis in described["coordinate_system"]["axis"]:
        axis["unit"] = {
            "type": "LinearUnit",
            "name": unit.name,
            "conversion_factor": unit.conv_factor,
        }
    return CRS.from_json_dict(described)


def _metres(crs: Any) -> float:
    return float(crs.axis_info[0].unit_conversion_factor)
