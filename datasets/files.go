package datasets

import (
	"bytes"
	"context"
	"fmt"
	"io"

	"github.com/injectdetx/injectlabel/datasets/internal/storage"
)

// ReadFile returns the content of a small file, on disk or at an s3:// URL.
// The error is fs.ErrNotExist if there is none.
func ReadFile(ctx context.Context, path string) ([]byte, error) { return storage.ReadFile(ctx, path) }

// WriteFile replaces a file, on disk or at an s3:// URL, durably and in one step.
func WriteFile(ctx context.Context, path string, content []byte) error {
	return replaceFile(ctx, path, bytes.NewReader(content))
}

// CopyFile is WriteFile with the content of another file, of any size.
func CopyFile(ctx context.Context, from, to string) error {
	file, err := storage.Open(ctx, from)
	if err != nil {
		return err
	}
	defer file.Close()
	return replaceFile(ctx, to, storage.Stream(file))
}

func replaceFile(ctx context.Context, path string, content io.Reader) error {
	unlock, err := storage.Lock(ctx, path)
	if err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	defer unlock()
	draft, err := storage.NewDraft(path)
	if err != nil {
		return err
	}
	defer draft.Discard()
	if _, err := io.Copy(draft, content); err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	return draft.Publish(ctx)
}
