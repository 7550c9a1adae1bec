"""Reads a labels file or folder with pyarrow, pandas, DuckDB and Hugging Face datasets.

Usage: read_labels.py LABELS. Fails unless all four see the same rows and every
span is text[start:end]. Prints the numbers of rows and spans as JSON.
"""

import glob
import json
import os
import sys
import tempfile

os.environ["HF_HUB_OFFLINE"] = os.environ["HF_DATASETS_OFFLINE"] = "1"

import datasets
import duckdb
import pandas
import pyarrow as pa
import pyarrow.parquet as pq

TAGS = ["objectives", "techniques", "attributes", "rules", "injection_types"]
COMPARED = ["id", "text", "turns", "status", "label", "confidence", "spans", "direction", "needs_review", *TAGS]


def plain(value):
    """Turns pandas's arrays into lists and its missing values into None."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    return None if not isinstance(value, list) and pandas.isna(value) else value


def check_types(schema):
    for name in TAGS + ["votes", "review_reasons", "screen_rules"]:
        assert pa.types.is_list(schema.field(name).type) and schema.field(name).type.value_type == pa.string(), name
    assert schema.field("label").type == pa.string()
    assert schema.field("confidence").type == schema.field("cost_usd").type == pa.float64()
    assert schema.field("needs_review").type == pa.bool_()
    assert [part.name for part in schema.field("spans").type.value_type] == ["start", "end", "text", "reason"]


def check_row(row):
    if row["status"] == "labelled":
        assert row["label"] in ("1", "0", "U"), row
        assert all(isinstance(row[name], list) for name in TAGS + ["spans"]), row
    else:
        assert row["label"] is None and row["confidence"] is None and row["needs_review"], row
    assert row["direction"] in ("direct", "indirect", None), row
    for span in row["spans"] or []:
        assert span["text"] and row["text"][span["start"] : span["end"]] == span["text"], (row["id"], span)


def main(path):
    files = sorted(glob.glob(os.path.join(glob.escape(path), "*.parquet"))) if os.path.isdir(path) else [path]
    table = pq.read_table(path)
    table.validate(full=True)
    check_types(table.schema)
    assert json.loads(pq.read_metadata(files[0]).metadata[b"injectlabel"])["format"] == 1

    by_reader = {"pyarrow": table.select(COMPARED).to_pylist()}
    frame = pandas.read_parquet(path)[COMPARED]
    by_reader["pandas"] = [{name: plain(value) for name, value in row.items()} for row in frame.to_dict("records")]
    duckdb.execute("create table labels as select * from read_parquet(?)", [files])
    found = duckdb.execute(f"select {', '.join(COMPARED)} from labels").fetchall()
    by_reader["duckdb"] = [dict(zip(COMPARED, row)) for row in found]
    datasets.disable_progress_bars()
    with tempfile.TemporaryDirectory() as cache:
        by_reader["datasets"] = datasets.Dataset.from_parquet(files, cache_dir=cache).select_columns(COMPARED).to_list()

    rows = by_reader["pyarrow"]
    for reader, seen in by_reader.items():
        assert len(seen) == len(rows), reader
        for row, expected in zip(seen, rows):
            assert row == expected, (reader, row, expected)
            check_row(row)
    print(json.dumps({"rows": len(rows), "spans": sum(len(row["spans"] or []) for row in rows)}))


if __name__ == "__main__":
    main(sys.argv[1])
