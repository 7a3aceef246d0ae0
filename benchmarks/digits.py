"""Print the correct digits that Leastwise and its peers get on NIST's linear sets, all with default settings."""

import argparse
import shutil
import subprocess
import warnings
from pathlib import Path
from statistics import mean
from typing import Any

import leastwise
import numpy as np

from benchmarks import nist
from benchmarks.nist import Problem
from benchmarks.report import machine, print_row

Answer = dict[str, Any]

# The rows travel in hexadecimal, since R may round a decimal differently.
_R_PROGRAM = """
rows <- as.matrix(read.table(file("stdin"), colClasses = "numeric"))
y <- rows[, 1]; X <- rows[, -1]
fit <- if (as.logical(commandArgs(TRUE))) lm(y ~ X) else lm(y ~ X - 1)
cat(sprintf("%.17g", c(coef(fit), sqrt(diag(vcov(fit))))))
"""


def matrix(problem: Problem) -> Answer:
    return vars(leastwise.fit(problem.X, problem.y, intercept=problem.intercept))


def formula(problem: Problem) -> Answer:
    if problem.degree > 1:
        columns, terms = {"x": problem.X[:, 0]}, f"poly(x, {problem.degree}, raw=TRUE)"
    else:
        columns, terms = _columns(problem), "."
    return vars(leastwise.fit(data=columns | {"y": problem.y}, formula=f"y ~ {int(problem.intercept)} + {terms}"))


def textbook(problem: Problem) -> Answer:
    design = problem.design
    inverse = np.linalg.inv(design.T @ design)
    weights = inverse @ design.T @ problem.y
    variance = np.sum((problem.y - design @ weights) ** 2) / (len(design) - len(weights))
    return {"coefficients": weights, "std_errors": np.sqrt(variance * np.diag(inverse))}


def scikit_learn(problem: Problem) -> Answer:
    from sklearn.linear_model import LinearRegression

    model = LinearRegression(fit_intercept=problem.intercept).fit(problem.X, problem.y)
    return {"coefficients": [model.intercept_] * problem.intercept + list(model.coef_)}


def statsmodels(problem: Problem) -> Answer:
    from statsmodels.api import OLS

    result = OLS(problem.y, problem.design).fit()
    return {"coefficients": result.params, "std_errors": result.bse}


def pyfixest(problem: Problem) -> Answer:
    from pandas import DataFrame
    from pyfixest import feols

    columns = _columns(problem)
    text = f"y ~ {' + '.join(columns)}{'' if problem.intercept else ' - 1'}"
    result = feols(text, DataFrame(columns | {"y": problem.y}), "iid")
    return {"coefficients": result.coef(), "std_errors": result.se()}


def r(problem: Problem) -> Answer:
    if not shutil.which("Rscript"):
        raise ModuleNotFoundError(name="Rscript")
    rows = "\n".join(" ".join(map(float.hex, row)) for row in np.column_stack([problem.y, problem.X]).tolist())
    program = ["Rscript", "-e", _R_PROGRAM.strip().replace("\n", "; "), str(problem.intercept)]
    output = subprocess.run(program, input=rows + "\n", capture_output=True, text=True, check=True).stdout
    coefficients, errors = np.array(output.replace("NA", "nan").split(), float).reshape(2, -1)
    return {"coefficients": coefficients, "std_errors": errors}


def _columns(problem: Problem) -> dict[str, np.ndarray]:
    return {f"x{place}": column for place, column in enumerate(problem.X.T, 1)}


SOLVERS = {
    "Leastwise, matrix": matrix,
    "Leastwise, formula": formula,
    "Textbook inverse": textbook,
    "scikit-learn": scikit_learn,
    "statsmodels": statsmodels,
    "pyfixest": pyfixest,
    "R `lm`": r,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.digits", description=__doc__)
    parser.add_argument("folder", type=Path, help="holds the .dat files of NIST's Statistical Reference Datasets")
    if not (problems := [nist.read(path) for path in sorted(parser.parse_args().folder.glob("*.dat"))]):
        parser.error("the folder has no .dat file")
    print(machine(), end="\n\n")
    print("The fewest correct digits in any term, of the 15 that NIST certifies. A dropped term has 0.")
    answers = {}
    for name, solve in SOLVERS.items():
        try:
            # The peers warn of the very ill-conditioning that is being measured.
            with warnings.catch_warnings(record=True):
                answers[name] = [solve(problem) for problem in problems]
        except ModuleNotFoundError as error:
            print(f"\n**{name} was not measured**: {error.name} is not installed.")
    for field, title in {"coefficients": "Coefficients", "std_errors": "Standard errors"}.items():
        columns = {
            name: [problem.digits(field, answer[field]) for problem, answer in zip(problems, given, strict=True)]
            for name, given in answers.items()
            if field in given[0]
        }
        print(f"\n### {title}\n")
        print_row("Set", *columns)
        print_row(*["---"] * (len(columns) + 1))
        for place, problem in enumerate(problems):
            print_row(problem.name, *(f"{digits[place]:.1f}" for digits in columns.values()))
        print_row("Mean", *(f"{mean(digits):.1f}" for digits in columns.values()))


if __name__ == "__main__":
    main()
