"""Images on no map grid, whose files give each pixel's longitude and latitude."""

from dataclasses import dataclass

import numpy as np

from bandsift.io.arrays import Variable

PIXELS_SEARCHED = 100_000
TIE_POINTS_A_SIDE = 20


@dataclass(frozen=True)
class Swath:
    longitude: Variable
    latitude: Variable

    def degrees(self) -> np.ndarray:
        """(y, x, 2): the longitude and latitude of each pixel's centre, NaN where unknown."""
        degrees = np.stack([self.longitude.values(), self.latitude.values()], -1).astype(float)
        degrees[~(abs(degrees) <= (360, 90)).all(axis=-1)] = np.nan
        return degrees

    def to_pixels(self, points: np.ndarray) -> np.ndarray:
        """(longitude, latitude) pairs as (column, row), from the image's corner.

        Each starts at the nearest of some of the pixels, and steps along the local grid until
        it arrives. Past the swath's edge, that grid is continued.
        """
        from scipy.spatial import KDTree

        degrees, wanted = self.degrees(), _on_sphere(points)
        step = int((degrees[..., 0].size / PIXELS_SEARCHED) ** 0.5) + 1
        known = np.argwhere(np.isfinite(degrees[::step, ::step, 0])) * step
        if not len(known):
            return np.full(points.shape, -1.0)
        found = known[KDTree(_on_sphere(degrees[*known.T])).query(wanted)[1]].astype(float)
        for _ in range(3):
            at = np.floor(found).clip(0, np.subtract(degrees.shape[:2], 2)).astype(int)
            here, below, beside = (_on_sphere(degrees[*(at + by).T]) for by in (0, (1, 0), (0, 1)))
            grid = np.stack([below - here, beside - here], axis=-1)
            usable = np.isfinite(grid).all(axis=(1, 2))
            steps = np.linalg.pinv(grid[usable]) @ (wanted - here)[usable, :, None]
            found[usable] = at[usable] + steps[..., 0]
        return found[:, ::-1] + 0.5

    def tie_points(self) -> list[tuple[float, ...]]:
        """(row, column, longitude, latitude) on a coarse lattice, by which a GIS places a map."""
        degrees = self.degrees()
        rows, columns = (
            np.unique(np.linspace(0, size - 1, TIE_POINTS_A_SIDE).astype(int)).tolist()
            for size in degrees.shape[:2]
        )
        points = ((y + 0.5, x + 0.5, *degrees[y, x].tolist()) for y in rows for x in columns)
        return [point for point in points if np.isfinite(point).all()]


def _on_sphere(degrees: np.ndarray) -> np.ndarray:
    """Unit vectors, which have no seam at the poles or at 180°."""
    east, north = np.radians(degrees).T
    return np.stack([np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)], -1)
