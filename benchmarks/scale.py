"""Time and peak memory of the starter study, from config to map, on lines of 0.5 and 5 GB."""

from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.flight_line import command, job_cost, write_flight_line
from benchmarks.harness import parse_options, print_table


def measure(lines: int, samples: int, bands: int, quick: bool) -> dict[str, tuple[float, float]]:
    """Each stage's slowest and largest job."""
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_flight_line(folder, lines, samples, bands)
        seconds = command(folder, "init", "flight.hdr", "--labels", "plots.gpkg", "--field", "crop")
        target = ["results/flight/samples.nc"] if quick else []
        seconds += command(folder, "run", *target, "--cores", 2)
        jobs = defaultdict(list)
        for log in sorted((folder / "results").rglob("*.log"), key=lambda log: log.stat().st_mtime):
            name = "curve" if log.parent.parent.name in ("filters", "spaced") else log.stem
            jobs[name].append(job_cost(log))
        stored = sum(path.stat().st_size for path in (folder / "results").rglob("*")) / 1e6
        cube = (folder / "flight.raw").stat().st_size / 1e6
        print(
            f"A cube of {cube:,.0f} MB took {seconds:.0f} s, and left {stored:,.0f} MB of results."
        )
    return {name: tuple(map(max, zip(*costs, strict=True))) for name, costs in jobs.items()}


def main() -> None:
    quick = parse_options(__doc__).quick
    sizes = {"quick": (240, 180, 40)} if quick else {"1×": (510, 600, 425), "10×": (5100, 600, 425)}
    costs = {size: measure(*shape, quick) for size, shape in sizes.items()}
    rows = [
        {
            "Stage": stage,
            **{f"{size} seconds": costs[size][stage][0] for size in sizes},
            **{f"{size} MB": round(costs[size][stage][1]) for size in sizes},
        }
        for stage in next(iter(costs.values()))
    ]
    print_table("The slowest and the largest job of each stage, on two cores", rows)


if __name__ == "__main__":
    main()
