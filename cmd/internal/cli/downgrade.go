package cli

import (
	"context"
	"fmt"

	"github.com/injectdetx/injectlabel/datasets"
	"github.com/injectdetx/injectlabel/schema"
)

// RefuseToDowngrade guards labels that cost money or people's time against a forgotten --model.
func RefuseToDowngrade(ctx context.Context, output string) error {
	existing, err := datasets.OpenLabels(ctx, output)
	if err != nil {
		return nil //nolint:nilerr // what cannot be read as labels holds none to guard
	}
	defer existing.Close()
	for r, err := range existing.Scan("status", "labelled_by") {
		if err == nil && r.Status == schema.Labelled && r.LabelledBy != schema.ByBuiltin {
			return fmt.Errorf("%s holds labels by %s, which the offline reviewer's would replace; give --model, another output, or --force", output, r.LabelledBy)
		}
	}
	return nil
}
