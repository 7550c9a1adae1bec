package builtin

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/injectdetx/injectlabel/pipeline/builtin/internal/learn"
	"github.com/injectdetx/injectlabel/pipeline/builtin/internal/reading"
	"github.com/injectdetx/injectlabel/schema"
)

// fewestOfEach is the least number of injections, and of other items, to train on.
const fewestOfEach = 5

// An Example is a labelled item to learn from.
type Example struct {
	schema.Item
	Injection bool
	// Spans say where the injection is. Without them, training works it out.
	Spans []schema.Span
	// Group names items that are held out together, such as those of one source.
	// An item without one is grouped with those that share much of its text.
	Group string
}

// TrainOptions are the settings of Train.
type TrainOptions struct {
	// Folds is the number of parts that are held out in turn: at least 2, and
	// no more are made than there are groups.
	Folds int
	// MaxFalsePositives is the share of held-out benign items that may score over the cutoff.
	MaxFalsePositives float64
}

// A Training is a model, with the evidence of how well it will do.
type Training struct {
	Model *Model
	// HeldOut has, for each example, the verdict of a model that was fitted
	// without its group, and whose cutoff was set without its group's scores.
	HeldOut       []schema.Verdict
	Groups, Folds int
}

// Train fits a model. The same examples in the same order give the same model.
func Train(ctx context.Context, examples []Example, options TrainOptions) (*Training, error) {
	positives := 0
	for _, e := range examples {
		if e.Injection {
			positives++
		}
	}
	if min(positives, len(examples)-positives) < fewestOfEach {
		return nil, fmt.Errorf("training needs at least %d items of each label, but there are %d labelled 1 and %d labelled 0; label more",
			fewestOfEach, positives, len(examples)-positives)
	}
	groups := groupExamples(examples)
	folds := min(options.Folds, len(groups))
	if folds < 2 {
		return nil, fmt.Errorf("nothing can be held out with %d folds of %d groups; give more varied items or finer groups", options.Folds, len(groups))
	}
	foldOf := assignFolds(groups, folds, len(examples))
	models, err := fitFolds(ctx, lessonsOf(examples), foldOf, folds)
	if err != nil {
		return nil, err
	}

	outcomes := make([]learn.Outcome, len(examples))
	// A sentence that decides many items, such as a footer, counts for one of them.
	repeated, seen := make([]bool, len(examples)), map[wording]bool{}
	for i, e := range examples {
		found := models[foldOf[i]].examine(e.Text, e.Channel)
		outcomes[i] = learn.Outcome{Score: found.score, Positive: e.Injection}
		key := wording{text: found.top, positive: e.Injection}
		repeated[i], seen[key] = seen[key], true
	}
	for fold := range models {
		var others [len(calibrations{})][]learn.Outcome
		for i, outcome := range outcomes {
			if side := sideOf(examples[i].Channel); foldOf[i] != fold && !repeated[i] {
				others[side] = append(others[side], outcome)
			}
		}
		models[fold].calibrations = calibrate(others, options.MaxFalsePositives)
	}
	t := &Training{Groups: len(groups), Folds: folds}
	for i, e := range examples {
		t.HeldOut = append(t.HeldOut, models[foldOf[i]].Judge(e.Item))
	}
	t.Model, err = parse(models[folds].Bytes())
	return t, err
}

// calibrate pools the sides for one that has too few items of either label.
func calibrate(outcomes [2][]learn.Outcome, maxFalsePositives float64) (c calibrations) {
	const enough = 30
	for side, own := range outcomes {
		negatives := len(slices.DeleteFunc(slices.Clone(own), func(o learn.Outcome) bool { return o.Positive }))
		if min(negatives, len(own)-negatives) < enough {
			own = slices.Concat(outcomes[:]...)
		}
		c[side] = learn.Calibrate(own, maxFalsePositives)
	}
	return c
}

// fitFolds fits a model without each fold, and a last one to everything.
func fitFolds(ctx context.Context, lessons []lesson, foldOf []int, folds int) ([]Model, error) {
	models := make([]Model, folds+1)
	fits, ctx := errgroup.WithContext(ctx)
	fits.SetLimit(runtime.GOMAXPROCS(0))
	for fold := range models {
		fits.Go(func() (err error) {
			kept := slices.DeleteFunc(slices.Clone(lessons), func(l lesson) bool { return foldOf[l.example] == fold })
			models[fold].scorer, err = learn.Fit(ctx, withoutRepeats(kept), reading.Cues)
			return err
		})
	}
	return models, fits.Wait()
}

// assignFolds deals out whole groups, the largest first, each to the smallest fold.
func assignFolds(groups [][]int, folds, examples int) (foldOf []int) {
	slices.SortStableFunc(groups, func(a, b []int) int { return cmp.Compare(len(b), len(a)) })
	foldOf = make([]int, examples)
	sizes := make([]int, folds)
	for _, group := range groups {
		fold := slices.Index(sizes, slices.Min(sizes))
		sizes[fold] += len(group)
		for _, i := range group {
			foldOf[i] = fold
		}
	}
	return foldOf
}
