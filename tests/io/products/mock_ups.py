"""Small files laid out as each maker specifies, written with the formats' own libraries."""

import json

import h5py
import netCDF4
import numpy as np
import rasterio

from tests.io.scenes import UTM, write_geotiff

CENTRES = np.linspace(450, 1000, 12)
WIDTHS = np.linspace(6, 11.5, 12)
CLASSES = np.kron([[1, 2, 3], [2, 3, 1]], np.ones((6, 5), int))


def reflectance(classes=CLASSES):
    """Smooth spectra, in steps of 0.0001."""
    curves = 0.3 + 0.15 * np.sin(np.arange(1, 5)[:, None] * CENTRES / 400)
    brightness = np.random.default_rng(0).uniform(0.9, 1.1, (*classes.shape, 1))
    return (curves[classes] * brightness).round(4)


TRUTH = reflectance()


def degrees(rows, columns):
    """A slanted, curved swath: the longitude and latitude at these pixel centres."""
    return (
        10 + 0.01 * columns + 0.003 * rows + 5e-5 * columns**2,
        45 - 0.01 * rows + 0.002 * columns,
    )


LONGITUDE, LATITUDE = degrees(*np.indices(CLASSES.shape))


def write_dlr(folder, sensor="ENMAP01-____L2A", image="SPECTRAL_IMAGE.TIF", gain=1e-4, offset=0):
    """Band 7 holds no data, and nor does the first pixel."""
    is_enmap = sensor.startswith("ENMAP")
    gain, offset = np.broadcast_to(gain, 12), np.broadcast_to(offset, 12)
    background = 0 if offset.any() else -32768
    counts = ((TRUTH - offset) / gain).round()
    counts[0, 0] = counts[..., 6] = background
    band, tags = (
        ("bandID", ("wavelengthCenterOfBand", "FWHMOfBand", "GainOfBand", "OffsetOfBand"))
        if is_enmap
        else (
            "band",
            ("wavelengthCenterOfBand", "wavelengthWidthOfBand", "gainOfBand", "offsetOfBand"),
        )
    )
    bands = "".join(
        f"<{band}>{''.join(f'<{t}>{v}</{t}>' for t, v in zip(tags, row, strict=True))}</{band}>"
        for row in zip(CENTRES, WIDTHS, gain, offset, strict=True)
    )
    spreads = "".join(
        f"<bandID><stdDeviation>{spread:g}</stdDeviation></bandID>"
        for spread in counts[1:].std(axis=(0, 1))
    )
    (folder / f"{sensor}-DT1-METADATA.{'XML' if is_enmap else 'xml'}").write_text(
        f"<level_X><base><level>{sensor[-3:]}</level></base><specific>"
        f"<backgroundValue>{background}</backgroundValue>"
        f"<bandCharacterisation>{bands}</bandCharacterisation></specific>"
        + f"<product><bandStatistics>{spreads}</bandStatistics></product>" * is_enmap
        + "</level_X>"
    )
    part = slice(5) if "VNIR" in image else slice(5, None) if "SWIR" in image else slice(None)
    return write_geotiff(folder / f"{sensor}-DT1-{image}", counts[..., part], **UTM)


def write_prisma(folder, level="L2D"):
    """Each cube runs from long waves to short, with one empty band. The first pixel is 0."""
    path = folder / f"PRS_{level}_STD_0001.he5"
    with h5py.File(path, "w") as file:
        swath = file.create_group(f"HDFEOS/SWATHS/PRS_{level}_HCO")
        for name, part, low, high in ("Vnir", slice(7), 0.05, 0.8), ("Swir", slice(7, 12), 0, 0.6):
            if level == "L1":
                counts = (TRUTH[..., part] + low) * 50_000
                file.attrs.update({f"ScaleFactor_{name}": 50_000.0, f"Offset_{name}": low})
            else:
                counts = (TRUTH[..., part] - low) / (high - low) * 65535
                file.attrs.update({f"L2Scale{name}Min": low, f"L2Scale{name}Max": high})
            counts = np.dstack([0 * CLASSES, counts[..., ::-1]]).round().astype("u2")
            counts[0, 0] = 0
            swath[f"Data Fields/{name.upper()}_Cube"] = counts.transpose(0, 2, 1)
            swath[f"Data Fields/{name.upper()}_PIXEL_L2_ERR_MATRIX"] = 0 * counts.transpose(0, 2, 1)
            file.attrs[f"List_Cw_{name}"] = np.float32([0, *CENTRES[part][::-1]])
            file.attrs[f"List_Fwhm_{name}"] = np.float32([0, *WIDTHS[part][::-1]])
            file.attrs[f"List_Cw_{name}_Flags"] = np.uint8([0, *(CENTRES[part][::-1] != 750)])
        ending = "_VNIR" * (level == "L1")
        swath[f"Geolocation Fields/Longitude{ending}"] = LONGITUDE
        swath[f"Geolocation Fields/Latitude{ending}"] = LATITUDE
        if level == "L2D":
            file.attrs["Epsg_Code"] = np.uint32(32642)
            file.attrs["Product_ULcorner_easting"] = np.float32(545022.75)
            file.attrs["Product_ULcorner_northing"] = np.float32(2501422.5)
    return path


def write_tanager(folder, kind="GRIDS", code=32734):
    stored = np.float32(TRUTH).transpose(2, 0, 1).copy()
    stored[:, 0, 0] = -9999
    with h5py.File(path := folder / "scene_sr_hdf5.h5", "w") as file:
        group = file.create_group(f"HDFEOS/{kind}/HYP")
        group["Data Fields/surface_reflectance_uncertainty"] = stored / 100
        cube = group.create_dataset("Data Fields/surface_reflectance", data=stored, compression=1)
        cube.attrs.update(_FillValue=-9999.0, wavelengths=CENTRES, wavelengths_units="nm")
        cube.attrs.update(fwhm=WIDTHS, fwhm_units="nm", good_wavelengths=np.uint8(CENTRES != 750))
        if kind == "SWATHS":
            group["Geolocation Fields/Longitude"] = LONGITUDE
            group["Geolocation Fields/Latitude"] = LATITUDE
        elif code:
            group.attrs["epsg_code"] = code
        file["HDFEOS INFORMATION/StructMetadata.0"] = np.bytes_(
            "GROUP=GRID_1\n\tUpperLeftPointMtrs=(345660.00,6286110.00)\n"
            "\tLowerRightMtrs=(346110.00,6285750.00)\n\tZoneCode=-34\nEND_GROUP=GRID_1"
        )
    return path


def _add(file, name, dimensions, values, dtype="f4", fill=None, **attrs):
    for dimension, size in zip(dimensions, np.shape(values), strict=True):
        if dimension not in file.dimensions:
            file.createDimension(dimension, size)
    variable = file.createVariable(name, dtype, dimensions, fill_value=fill)
    variable.setncatts(attrs)
    variable[:] = values


def write_emit(folder, name="reflectance", swath=None, tables=None):
    """By default the sensor saw the scene turned by a quarter, and missed its first pixel."""
    if swath is None:
        swath, (rows, columns) = np.rot90(TRUTH), np.indices(CLASSES.shape)
        tables = np.array([CLASSES.shape[1] - columns, rows + 1])
        tables[:, 0, 0] = 0
    centres, widths = (np.linspace(a[0], a[-1], swath.shape[2]) for a in (CENTRES, WIDTHS))
    with netCDF4.Dataset(path := folder / "EMIT_L2A_RFL_001.nc", "w") as file:
        file.geotransform = [10, 0.0005, 0, 45, 0, -0.0005]
        file.spatial_ref = rasterio.CRS.from_epsg(4326).to_wkt()
        _add(file, name, ("downtrack", "crosstrack", "bands"), swath, fill=-9999)
        _add(file, "sensor_band_parameters/wavelengths", ("bands",), centres, units="nm")
        _add(file, "sensor_band_parameters/fwhm", ("bands",), widths, units="nm")
        _add(file, "sensor_band_parameters/good_wavelengths", ("bands",), centres != 750, "u1")
        for axis, table in zip("yx", tables, strict=True):
            _add(file, f"location/glt_{axis}", ("ortho_y", "ortho_x"), table, "i4", fill=0)
        for axis in ("lon", "lat"):
            _add(file, f"location/{axis}", ("downtrack", "crosstrack"), swath[..., 0])
    return path


def write_pace(folder, level="L2"):
    values = np.ma.masked_array(TRUTH, np.zeros(TRUTH.shape, bool))
    values[0, 0] = np.ma.masked
    with netCDF4.Dataset(path := folder / f"PACE_OCI.20240601T120000.{level}.nc", "w") as file:
        if level == "L2":
            grid, place = ("number_of_lines", "pixels_per_line"), "navigation_data"
            packing = {"scale_factor": np.float32(2e-5), "add_offset": np.float32(0.5)}
            for name in ("Rrs", "Rrs_unc"):
                dimensions = (*grid, "wavelength_3d")
                _add(file, f"geophysical_data/{name}", dimensions, values, "i2", -32767, **packing)
            _add(file, "sensor_band_parameters/wavelength", ("number_of_bands",), CENTRES + 7)
            _add(file, "sensor_band_parameters/wavelength_3d", ("wavelength_3d",), CENTRES)
        else:
            grid, place = ("scans", "pixels"), "geolocation_data"
            for name, part in ("blue", slice(4)), ("red", slice(4, 9)), ("SWIR", slice(9, 12)):
                bands, stored = f"{name}_bands", values[..., part].transpose(2, 0, 1)
                _add(file, f"observation_data/rhot_{name}", (bands, *grid), stored, fill=-32767)
                _add(file, f"sensor_band_parameters/{name}_wavelength", (bands,), CENTRES[part])
        _add(file, f"{place}/longitude", grid, LONGITUDE)
        _add(file, f"{place}/latitude", grid, LATITUDE)
    return path


def write_wyvern(folder, level="l2a", with_item=True):
    stem = f"wyvern_dragonette-003_20250104T120000_5dc97ba2_{level}"
    sunlight = np.linspace(2000, 900, 12)
    # On 4 January the sun is nearest, at 0.98328 AU. It stands 30° high.
    values, dtype, blank, scale = (
        ((TRUTH * 10_000).round(), "uint16", 65535, 0.0001)
        if level == "l2a"
        else (TRUTH * sunlight * 0.5 / np.pi / 0.98328**2, "float32", -9999, 1)
    )
    values[0, 0] = blank

    def describe(image):
        for band, (centre, width) in enumerate(zip(CENTRES, WIDTHS, strict=True), 1):
            image.set_band_description(band, f"Band_{centre:g}")
            image.update_tags(band, wavelength=centre, FWHM=width)

    bands = [
        {"center_wavelength": c / 1000, "full_width_half_max": w / 1000, "solar_illumination": s}
        for c, w, s in zip(CENTRES, WIDTHS, sunlight, strict=True)
    ]
    asset = {"href": f"./{stem}.tiff", "eo:bands": bands}
    asset["raster:bands"] = [{"nodata": blank, "scale": scale, "offset": 0}] * 12
    properties = {"datetime": "2025-01-04T12:00:00Z", "view:sun_elevation": 30}
    item = {"properties": properties | {"processing:level": level.upper()}, "assets": {"a": asset}}
    if with_item:
        (folder / f"{stem}.json").write_text(json.dumps(item))
    write_geotiff(folder / f"{stem}_pixel_quality_mask.tiff", 0 * values, "uint8", **UTM)
    return write_geotiff(folder / f"{stem}.tiff", values, dtype, describe, nodata=blank, **UTM)
