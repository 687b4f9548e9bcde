"""`oxo stats`, which computes a match's statistics from counts of its results."""

from typing import Annotated

import msgspec
from cyclopts import Parameter

from oxo_cli import output
from oxo_cli.values import ANY_CASE, read_counts, read_sprt
from oxo_engine import InputError
from oxo_server.stats.elo import estimate
from oxo_server.stats.sprt import DEFAULT_ERROR_RATE, Model


def stats(
    *,
    penta: str | None = None,
    wdl: str | None = None,
    sprt: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    alpha: float = DEFAULT_ERROR_RATE,
    beta: float = DEFAULT_ERROR_RATE,
    sprt_model: Annotated[Model, ANY_CASE] = "normalized",
    json: bool = False,
) -> None:
    """Work out Elo, its error, the likelihood of superiority and the SPRT from counts of results.

    Parameters
    ----------
    penta
        A,B,C,D,E: the pairs that scored 0, ½, 1, 1½ and 2 points.
    wdl
        WINS,DRAWS,LOSSES, for games that were not paired.
    sprt
        ELO0,ELO1: the two hypotheses.
    alpha
        How often H1 may be accepted when H0 holds.
    beta
        How often H0 may be accepted when H1 holds.
    sprt_model
        The kind of Elo that the bounds are in.
    json
        Print one JSON object.
    """
    if penta is not None and wdl is None:
        counts = read_counts("--penta", penta, 5)
    elif wdl is not None and penta is None:
        counts = read_counts("--wdl", wdl, 3)[::-1]
    else:
        raise InputError("give either --penta A,B,C,D,E or --wdl WINS,DRAWS,LOSSES")
    figures = estimate(counts)
    fields = msgspec.structs.asdict(figures) | {"llr": None}
    lines = [output.describe_estimate(figures) if any(counts) else "No games."]
    if sprt is not None:
        test = read_sprt(sprt, alpha, beta, sprt_model)
        llr = test.llr(counts)
        fields |= {"llr": llr, "bounds": test.bounds, "verdict": test.verdict(llr)}
        lines.append(output.describe_sprt(test, llr, test.verdict(llr)))
    if json:
        output.print_json(fields)
    else:
        print(*lines, sep="\n")
