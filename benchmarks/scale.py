"""Time and peak memory of three studies, from config to map, on lines of 0.5 and 5 GB."""

from pathlib import Path
from shutil import rmtree
from tempfile import TemporaryDirectory

from benchmarks.flight_line import command, configure, job_cost, write_flight_line
from benchmarks.harness import parse_options, print_table

SPATIAL = {"datasets": "line", "splits": "spatial", "repeats": 1}
# Each study's experiments, and its targets beside the report and the map.
STUDIES: dict[str, tuple[list[dict] | None, list[str]]] = {
    "auto on 8 filters": (
        [{"datasets": "line", "splits": "cv", "selectors": "filters-8", "classifiers": "auto"}],
        [],
    ),
    "svm, multiscale and knn": (
        [
            {**SPATIAL, "selectors": "floating", "classifiers": ["svm", "multiscale"]},
            {**SPATIAL, "selectors": "even", "classifiers": "knn"},
        ],
        # The largest job there can be: every band of every labelled pixel.
        ["results/line/models/snv.all.knn.skops"],
    ),
    "What init writes": (None, []),
}


def measure(folder: Path, study: str, quick: bool) -> dict[str, object]:
    experiments, targets = STUDIES[study]
    if experiments:
        configure(folder, experiments=experiments)
    else:
        command(folder, "init", "flight.hdr", "--labels", "plots.gpkg", "--field", "crop")
    wanted = ["results/line/samples.nc"] if quick else ["all", *targets]
    seconds = command(folder, "run", "bandsift.yaml", *wanted, "--cores", 2)
    files = list((folder / "results").rglob("*"))
    row = {
        "Study": study,
        "Cube, MB": round((folder / "flight.raw").stat().st_size / 1e6),
        "Seconds": seconds,
        "Largest job, MB": max(job_cost(path)[1] for path in files if path.suffix == ".log"),
        "Results, MB": round(sum(path.stat().st_size for path in files) / 1e6),
    }
    rmtree(folder / "results")
    (folder / "bandsift.yaml").unlink()
    return row


def main() -> None:
    quick, rows = parse_options(__doc__).quick, []
    sizes = [(240, 180, 40)] if quick else [(510, 600, 425), (5100, 600, 425)]
    for size in sizes:
        with TemporaryDirectory() as scratch:
            write_flight_line(Path(scratch), *size)
            studies = list(STUDIES)[: 1 if quick else None]
            rows += [measure(Path(scratch), name, quick) for name in studies]
    print_table("From config to map, on two cores", rows)


if __name__ == "__main__":
    main()
