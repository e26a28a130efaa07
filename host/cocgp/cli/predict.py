"""Apply a saved model to a table, and print it as CSV with the prediction last."""

import argparse
from typing import Any

from cocgp.cli import Outcome
from cocgp.cli.table_options import add_table_options, read_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL.json", help="a model from 'cocgp fit --out'")
    parser.add_argument("data", metavar="DATA", help="a table with its features, or - for stdin")
    parser.add_argument(
        "--index", type=int, metavar="N", help="another formula of the front, counted from 0"
    )
    add_table_options(parser)


def run(args: argparse.Namespace) -> Outcome:
    from cocgp.storage import load
    from cocgp.table import read_table
    from cocgp.table.predictions import predict_table

    saved = load(args.model)
    model = saved.model
    index = model.place(args.index)
    options = read_options(args)
    options = options._replace(missing=options.missing or saved.missing)
    table = read_table(args.data, options, keep_text=True)
    predictions = predict_table(model, table, index)
    facts = {"target": model.target, "rows": table.rows, "predictions": predictions}
    columns: dict[str, Any] = {f"predicted {model.target}": predictions}
    if model.classes:
        winners = zip(predictions.argmax(axis=1).tolist(), predictions[:, 0] >= 0, strict=True)
        labels = [model.classes[winner] if is_valid else None for winner, is_valid in winners]
        facts |= {"predictions": labels, "classes": model.classes, "probabilities": predictions}
        columns = {f"p({name})": p for name, p in zip(model.classes, predictions.T, strict=True)}
        columns[f"predicted {model.target}"] = labels
    if args.json:
        return Outcome("", facts)

    from cocgp.table.writer import print_csv

    print_csv(table, columns)
    return Outcome("", {})
