"""Existing sensors: each channel's centre and full width at half maximum, in nm."""

_AS7265X = 410, 435, 460, 485, 510, 535, 560, 585, 610, 645, 680, 705, 730, 760, 810, 860, 900, 940

PRESETS: dict[str, list[tuple[float, float]]] = {
    # ESA, Sentinel-2 MSI user guide: satellite 2A, without the cirrus band, as in Level-2A.
    "sentinel-2": [
        *((442.7, 21), (492.4, 66), (559.8, 36), (664.6, 31), (704.1, 15), (740.5, 15)),
        *((782.8, 20), (832.8, 106), (864.7, 21), (945.1, 20), (1613.7, 91), (2202.4, 175)),
    ],
    # Barsi et al. 2014, Remote Sensing 6, 10232: bands 1 to 7 of Landsat 8's OLI.
    "landsat-8": [
        *((443.0, 16.0), (482.0, 60.0), (561.4, 57.3), (654.6, 37.5), (864.7, 28.3)),
        *((1608.9, 84.7), (2200.7, 186.7)),
    ],
    # MicaSense, RedEdge-MX integration guide: cameras from serial number RX02.
    "micasense": [(475, 32), (560, 27), (668, 14), (717, 12), (842, 57)],
    # ams OSRAM, AS7265x data sheet.
    "as7265x": [(centre, 20) for centre in _AS7265X],
}
