"""Checks that labels carry a Parquet input's columns as pyarrow reads them.

Usage: same_columns.py INPUT LABELS TEXT_COLUMN [INPUT LABELS TEXT_COLUMN ...]
"""

import sys

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq


def shape(kind):
    """Spells a type without what Parquet itself does not keep: Arrow's encodings, inner names and nullability."""
    if pa.types.is_dictionary(kind) or isinstance(kind, pa.BaseExtensionType):
        return shape(kind.value_type if pa.types.is_dictionary(kind) else kind.storage_type)
    if pa.types.is_map(kind):
        return ("map", shape(kind.key_type), shape(kind.item_type))
    if pa.types.is_list(kind):
        return ("list", shape(kind.value_type))
    if pa.types.is_struct(kind):
        return [(part.name, shape(part.type)) for part in kind]
    if pa.types.is_float16(kind):
        return "float"
    return "string" if pa.types.is_null(kind) or pa.types.is_large_string(kind) else str(kind)


def as_text(value):
    return value.decode() if isinstance(value, bytes) else "" if value is None else str(value)


def check(given, made, text_column):
    before, after = pq.read_table(given), pq.read_table(made)
    after.validate(full=True)
    duckdb.execute("create or replace table labels as select * from read_parquet(?)", [made])
    for name in before.column_names:
        want = before[name].to_pylist()
        if name == text_column:
            assert after["text"].to_pylist() == [as_text(value) for value in want], (given, name)
        elif name == "id":
            assert after["id"].to_pylist() == [as_text(value) for value in want], given
        elif name == "turns":
            assert after["turns"].to_pylist() == want, given
        else:
            got = after["source_" + name]
            assert shape(got.type) == shape(before[name].type), (given, name, got.type, before[name].type)
            assert repr(got.to_pylist()) == repr(want), (given, name, got.to_pylist(), want)


for at in range(1, len(sys.argv), 3):
    check(*sys.argv[at : at + 3])
