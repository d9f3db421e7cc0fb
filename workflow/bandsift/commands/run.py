"""`bandsift run`: start Snakemake on the packaged workflow."""

import hashlib
import json
import os
import sys
from pathlib import Path

from bandsift.config.load import read_config
from bandsift.errors import InputError, offer_choices
from bandsift.files import write_text
from bandsift.locations import PIPELINE
from bandsift.planning.stamps import STATE

STARTER = Path("bandsift.yaml")
STUDIES = PIPELINE / "config" / "studies"
# With any of these, the user or a profile has said how many jobs run at once.
CORE_OPTIONS = ("--cores", "-c", "--jobs", "-j", "--profile", "--executor", "-e")


def run_workflow(arguments: list[str]) -> None:
    """Replace this process with Snakemake."""
    config, arguments = _take_config(arguments)
    command = [sys.executable, "-P", "-m", "snakemake"]
    if config:
        command += ["--configfile", str(_normalise(config))]
    if not any(argument.startswith(CORE_OPTIONS) for argument in arguments):
        command += ["--cores", "all"]
    os.execv(sys.executable, [*command, "--snakefile", str(PIPELINE / "Snakefile"), *arguments])


def _take_config(arguments: list[str]) -> tuple[Path | None, list[str]]:
    """The config is the first argument, or a YAML file that no option claims."""
    studies = {path.stem: path for path in sorted(STUDIES.glob("*.yaml"))}
    for place, argument in enumerate(arguments):
        if argument.startswith("--configfile"):
            return None, arguments
        is_yaml = argument.lower().endswith((".yaml", ".yml"))
        if is_yaml or (place == 0 and not argument.startswith(("-", "results/", "./results/"))):
            rest = arguments[:place] + arguments[place + 1 :]
            if is_yaml or Path(argument).is_file():
                return Path(argument), rest
            if argument in studies:
                return studies[argument], rest
            raise InputError(
                f"'{argument}' is no file or study. {offer_choices(argument, studies)}"
            )
    if STARTER.is_file():
        print(f"Using {STARTER}", file=sys.stderr)
        return STARTER, arguments
    return None, arguments


def _normalise(config: Path) -> Path:
    """Hand Snakemake a copy as JSON, so that our reading of the YAML holds and later edits wait."""
    text = json.dumps(read_config(config))
    copy = STATE / "configs" / f"{hashlib.sha256(text.encode()).hexdigest()[:16]}.json"
    write_text(copy, text)
    return copy.absolute()
