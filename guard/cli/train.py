"""`turnguard train`."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from guard.cli.options import DetectorOption


def train(
    out: Annotated[Path, typer.Option(help="The folder to write, for --detector.")] = Path("detector"),
    data: Annotated[
        Path | None, typer.Option(help="Adapt a detector to these labelled rows (CSV or JSON Lines).")
    ] = None,
    detector: DetectorOption = None,
    force: Annotated[bool, typer.Option(help="With --data: write the result even if it measures worse.")] = False,
    full: Annotated[bool, typer.Option("--full", help="Run the whole recipe. Needs the `train` extra.")] = False,
    public: Annotated[Path | None, typer.Option(help="With --full: a folder of the public sets.")] = None,
    base: Annotated[str | None, typer.Option(help="With --full: the pretrained encoder.")] = None,
    deep_base: Annotated[str | None, typer.Option(help="With --full: the one for turns in doubt, or `none`.")] = None,
    teacher: Annotated[list[str] | None, typer.Option(help="With --full: a larger encoder to learn from.")] = None,
    batch_size: Annotated[int | None, typer.Option(min=1, help="With --full: texts in a step.")] = None,
    epochs: Annotated[int | None, typer.Option(min=1, help="With --full: passes over the data.")] = None,
    work: Annotated[
        Path | None, typer.Option(help="With --full: where checkpoints go.", show_default="OUT.work")
    ] = None,
    device: Annotated[str, typer.Option(help="With --full: a torch device.")] = "cpu",
    seed: int = 0,
) -> None:
    """Adapt the shipped detector to your own rows, or fit one from the start."""
    from detectors.errors import InputError

    if bool(data) == full:
        raise InputError("give either --data FILE, to adapt the detector, or --full, to run the whole recipe")
    if out.exists() and any(out.iterdir()):
        raise InputError(f"{out} is not empty: choose another --out")
    logging.basicConfig(format="%(message)s")
    logging.getLogger("detectors").setLevel(logging.INFO)
    if data:
        from detectors.training.adapt import adapt

        adapt(data, out, detector, seed=seed, force=force)
    else:
        try:
            from detectors.training.recipe import Recipe
        except ModuleNotFoundError as error:
            raise InputError(f'--full needs {error.name}: in the checkout, run pip install ".[train]"') from None
        recipe = Recipe(
            base=base or Recipe.base,
            deep_base=None if deep_base == "none" else deep_base or Recipe.deep_base,
            start=detector,
            teachers=tuple(teacher or ()),
            public=public,
            epochs=epochs or Recipe.epochs,
            batch_size=batch_size or Recipe.batch_size,
            seed=seed,
        )
        recipe.run(out, work or out.with_name(f"{out.name}.work"), device)
    print(f"Wrote {out}. Use it with --detector {out}")
