"""Opens an export as its users do, and measures by brute force what crosses its splits."""

import json
import sys
import unicodedata

import datasets
import numpy as np
import pyarrow.parquet as pq
from huggingface_hub import DatasetCard
from sklearn.feature_extraction.text import CountVectorizer

folder, labels_path = sys.argv[1:]
dataset = datasets.load_dataset(folder)
rows = [(name, row) for name, split in dataset.items() for row in split]

labelled = {row["id"]: row for row in pq.read_table(labels_path).to_pylist() if row["status"] == "labelled"}
assert len(rows) == len(labelled) and {row["id"]: row for _, row in rows} == labelled, "the rows changed"
for _, row in rows:
    for span in row["spans"] or []:
        assert row["text"][span["start"] : span["end"]] == span["text"], row["id"]

texts = ["".join(filter(str.isalnum, unicodedata.normalize("NFKC", row["text"]).lower())) for _, row in rows]
shingles = CountVectorizer(analyzer="char", ngram_range=(5, 5), binary=True, dtype=np.int32).fit_transform(texts)
common = (shingles @ shingles.T).toarray()
sizes = common.diagonal()
similarity = np.triu(common / np.maximum(sizes[:, None] + sizes[None, :] - common, 1), 1)
names = np.array([name for name, _ in rows])
apart = names[:, None] != names[None, :]

json.dump({
    "name": DatasetCard.load(f"{folder}/README.md").data.pretty_name,
    "rows": {name: len(split) for name, split in dataset.items()},
    "pairs": {bound: int((similarity >= float(bound)).sum()) for bound in ("0.5", "0.7")},
    "parted": {bound: int(((similarity >= float(bound)) & apart).sum()) for bound in ("0.5", "0.7")},
}, sys.stdout)
