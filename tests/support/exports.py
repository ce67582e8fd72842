"""Reading what `opblame export` wrote."""

import csv


def read_table(path):
    with open(path, newline="", encoding="utf-8") as file:
        return [
            {name: cell.strip("\t") for name, cell in row.items()} for row in csv.DictReader(file)
        ]


def exported_table(folder, name):
    """The rows of a table, or none if it was not written."""
    return [row for path in sorted(folder.glob(f"{name}_*.csv")) for row in read_table(path)]


def pick(rows, *columns):
    return [tuple(row[column] for column in columns) for row in rows]
