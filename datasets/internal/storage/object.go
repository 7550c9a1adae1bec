package storage

import (
	"context"
	"io"
	"io/fs"
	"slices"
	"sync"

	"github.com/minio/minio-go/v7"
)

// An object is read in blocks, each a request of its own, so no connection has
// to outlast a slow run. The last few are kept, since Parquet is read at
// several places at once.
const (
	blockSize  = 1 << 20
	keptBlocks = 24
	blockTries = 3
)

type object struct {
	ctx  context.Context
	at   location
	info minio.ObjectInfo

	mu sync.Mutex
	// blocks has the most recently used last.
	blocks []block
}

type block struct {
	start int64
	data  []byte
}

func openObject(ctx context.Context, path string) (File, error) {
	at, err := locate(path)
	if err != nil {
		return nil, err
	}
	info, err := at.client.StatObject(ctx, at.bucket, at.key, minio.StatObjectOptions{})
	if err != nil {
		return nil, at.explain(err)
	}
	// Like a file on disk, it stays readable after an interrupt, so that what is done can be saved.
	return &object{ctx: context.WithoutCancel(ctx), at: at, info: info}, nil
}

func (o *object) Size() int64     { return o.info.Size }
func (o *object) Version() string { return o.info.ETag }
func (o *object) Close() error    { return nil }

func (o *object) ReadAt(p []byte, offset int64) (n int, err error) {
	if offset < 0 {
		return 0, fs.ErrInvalid
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	for n < len(p) {
		if offset >= o.info.Size {
			return n, io.EOF
		}
		b, err := o.block(offset - offset%blockSize)
		if err != nil {
			return n, err
		}
		copied := copy(p[n:], b.data[offset-b.start:])
		n, offset = n+copied, offset+int64(copied)
	}
	return n, nil
}

func (o *object) block(start int64) (b block, err error) {
	if i := slices.IndexFunc(o.blocks, func(b block) bool { return b.start == start }); i >= 0 {
		b = o.blocks[i]
		o.blocks = append(slices.Delete(o.blocks, i, i+1), b)
		return b, nil
	}
	if len(o.blocks) == keptBlocks {
		o.blocks = slices.Delete(o.blocks, 0, 1)
	}
	b = block{start, make([]byte, min(blockSize, o.info.Size-start))}
	// The client retries a request, but not a body that breaks off.
	for range blockTries {
		if err = o.fetch(b); err == nil {
			o.blocks = append(o.blocks, b)
			break
		}
	}
	return b, o.at.explain(err)
}

func (o *object) fetch(b block) error {
	var options minio.GetObjectOptions
	if err := options.SetRange(b.start, b.start+int64(len(b.data))-1); err != nil {
		return err
	}
	_ = options.SetMatchETag(o.info.ETag) // fails only for a server that gives no ETag
	body, _, _, err := minio.Core{Client: o.at.client}.GetObject(o.ctx, o.at.bucket, o.at.key, options)
	if err != nil {
		return err
	}
	defer body.Close()
	_, err = io.ReadFull(body, b.data)
	return err
}
