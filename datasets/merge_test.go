package datasets

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/injectdetx/injectlabel/schema"
)

func shardedInput(t *testing.T) {
	var input strings.Builder
	for i := range 60 {
		fmt.Fprintf(&input, `{"text":"item %d","n":%d}`+"\n", i%40, i)
	}
	inFolder(t, "in.jsonl", input.String(), "other.jsonl", strings.Replace(input.String(), "item 7", "item seven", 1))
}

func labelShard(t *testing.T, input, output string, shard *schema.Shard, meta schema.Meta, status schema.Status) []schema.Record {
	in, records := readItems(t, Options{Channel: schema.Email, Shard: shard}, input)
	for i := range records {
		records[i].Status = status
	}
	meta.Columns, meta.Shard = in.Columns(), in.Shard()
	writeLabels(t, output, meta, records)
	return records
}

func TestMergeGivesTheUnshardedRun(t *testing.T) {
	shardedInput(t)
	labelShard(t, "in.jsonl", "whole.parquet", nil, schema.Meta{}, schema.Labelled)
	want, wantMeta := readLabels(t, "whole.parquet")
	// With 50 shards some are empty.
	for _, count := range []int{1, 3, 50} {
		folder, shardOf := fmt.Sprint("of", count), map[string]int{}
		for index := range count {
			output := fmt.Sprintf("%s/%d%s", folder, index, []string{".parquet", "/"}[index%2])
			for _, r := range labelShard(t, "in.jsonl", output, &schema.Shard{Index: index, Count: count}, schema.Meta{}, schema.Labelled) {
				if other, seen := shardOf[r.Text]; seen && other != index {
					t.Errorf("copies of %q are in shards %d and %d", r.Text, other, index)
				}
				shardOf[r.Text] = index
			}
		}
		// The second merge finds the first one's result among the shards.
		for _, path := range []string{folder, folder + "/*"} {
			merged := must(Merge(t.Context(), []string{path}, folder+"/all.parquet", MergeOptions{}))
			got, meta := readLabels(t, folder+"/all.parquet")
			equal(t, got, want)
			equal(t, meta.Columns, wantMeta.Columns)
			equal(t, meta.Shard, nil)
			equal(t, []int{merged.Shards, merged.Rows, merged.Unlabelled}, []int{count, 60, 0})
		}
	}
}

func TestMergeRefusesShardsThatDoNotBelongTogether(t *testing.T) {
	shardedInput(t)
	second := &schema.Shard{Index: 1, Count: 2}
	labelShard(t, "in.jsonl", "first", &schema.Shard{Count: 2}, schema.Meta{}, schema.Labelled)
	labelShard(t, "in.jsonl", "second", second, schema.Meta{Settings: schema.Settings{MaxTokens: 900}}, schema.Refused)
	labelShard(t, "in.jsonl", "third", &schema.Shard{Index: 1, Count: 3}, schema.Meta{}, schema.Labelled)
	labelShard(t, "other.jsonl", "input", second, schema.Meta{}, schema.Labelled)
	labelShard(t, "in.jsonl", "model", second, schema.Meta{Model: "other"}, schema.Labelled)
	labelShard(t, "in.jsonl", "guide", second, schema.Meta{GuideHash: "other"}, schema.Labelled)
	labelShard(t, "in.jsonl", "warm", second, schema.Meta{Settings: schema.Settings{Temperature: 1}}, schema.Labelled)
	labelShard(t, "in.jsonl", "whole", nil, schema.Meta{}, schema.Labelled)
	pending := labelShard(t, "in.jsonl", "pending", second, schema.Meta{}, schema.Pending)
	for paths, want := range map[string]string{
		"first": "missing 1 shard of 2: 1/2", "first first second": "given twice", "first third": "number of shards",
		"first input": "their input", "first model": "their model", "first guide": "their guide", "first warm": "their settings",
		"first whole": "not a shard", "first pending": "not finished", "first in.jsonl": "not a labels file",
	} {
		_, err := Merge(t.Context(), strings.Fields(paths), "out.parquet", MergeOptions{})
		failsWith(t, err, want)
		_, err = os.Stat("out.parquet")
		equal(t, os.IsNotExist(err), true)
	}
	_, err := Merge(t.Context(), []string{"first", "second"}, "./second", MergeOptions{})
	failsWith(t, err, "would overwrite")
	for _, other := range []string{"second", "pending"} {
		equal(t, must(Merge(t.Context(), []string{other, "first"}, "out.parquet", MergeOptions{Partial: true})).Unlabelled, len(pending))
	}
}
