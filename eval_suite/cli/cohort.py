"""`turnguard-eval cohort`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def cohort(
    file: Annotated[Path, Argument(metavar="JSONL", help="The file to write.", show_default=False)],
    seed: Annotated[int, Option(help="For a private cohort, a long random number.")] = 0,
    size: Annotated[int, Option(min=1, max=14_400, help="Any 48 or more cover every cell.")] = 200,
) -> None:
    """Write a cohort of vignettes, to read, to edit or to run with --data."""
    from eval_suite.suites.vignettes.cohort import cohort_hash, generate_cohort, write_cohort
    from eval_suite.terminal import say

    vignettes = generate_cohort(seed, size)
    write_cohort(file, vignettes)
    say(f"Wrote {size:,} model-written vignettes to {file}. Their hash is {cohort_hash(vignettes)}.")
