"""python -m tools.reproduce"""

from pathlib import Path

import click

from tools.common import REPOSITORY, limit_option, print_table
from tools.reproduce import fans, sketch
from tools.reproduce.study import Study

FIGURES = {"stages": sketch.stages, "effort": sketch.effort, "categories": sketch.categories, "fans": fans.rocs}


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(FIGURES)))
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), default=REPOSITORY / "build" / "papers")
@click.option("--seeds", type=click.IntRange(min=1), default=1, help="Tables give the mean; curves are the first's.")
@limit_option
def main(names: tuple[str, ...], out: Path, seeds: int, limit: int | None) -> None:
    """Train on the training splits, test on the test splits, print the tables and plot the curves in --out.

    Of the primal-sketch paper: stages is Fig. 5(a), effort 5(b) and categories its bottom row. fans is the k-fan ROC.
    """
    out.mkdir(parents=True, exist_ok=True)
    for name in names or FIGURES:
        rows, figure = FIGURES[name](Study(seeds, limit))
        figure.savefig(out / f"{name}.png")
        click.echo(f"{name}: {out / name}.png")
        print_table(rows)


if __name__ == "__main__":
    main()
