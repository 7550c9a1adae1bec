package pipeline

import "context"

// Connect starts a local server and probes the endpoint now, so that the first
// item need not wait for that. After an error, a later call or item tries again.
func (l *Labeller) Connect(ctx context.Context) error {
	if l.remote == nil || l.postpone != nil {
		return nil
	}
	return l.remote.connect(ctx)
}
