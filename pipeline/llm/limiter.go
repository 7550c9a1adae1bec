package llm

import (
	"context"
	"math"
	"sync"
	"time"
)

// A limiter admits requests one at a time. It keeps to the limits that it was
// told, and learns those that it was not from being throttled.
type limiter struct {
	turnstile chan struct{}
	freed     chan struct{}

	mu                sync.Mutex
	ceiling, allowed  int
	inFlight          int
	rpm, tpm          float64
	next, pausedUntil time.Time

	// A cycle runs from one throttling to the next.
	cycleStart time.Time
	accepted   int
	learned    float64       // requests a second; 0 until throttled
	plateau    time.Duration // how long the pace stays under learned
}

const (
	// Arrivals jitter, so pacing at a limit itself would cross it.
	headroom     = 0.98
	catchUp      = 10 * time.Millisecond
	shortPlateau = 4 * time.Second
	longPlateau  = time.Minute
)

func newLimiter(e Endpoint) *limiter {
	return &limiter{
		turnstile: make(chan struct{}, 1), freed: make(chan struct{}, 1),
		ceiling: e.Concurrency, allowed: e.Concurrency, rpm: e.RPM, tpm: e.TPM,
	}
}

// acquire waits for a request's turn and returns when it came.
func (l *limiter) acquire(ctx context.Context, tokens int) (time.Time, error) {
	select {
	case l.turnstile <- struct{}{}:
		defer func() { <-l.turnstile }()
	case <-ctx.Done():
	}
	for ctx.Err() == nil {
		now := time.Now()
		wait, admitted := l.admit(now, tokens)
		if admitted {
			return now, nil
		}
		timer := time.NewTimer(wait)
		select {
		case <-timer.C:
		case <-l.freed:
		case <-ctx.Done():
		}
		timer.Stop()
	}
	return time.Time{}, ctx.Err()
}

func (l *limiter) admit(now time.Time, tokens int) (wait time.Duration, admitted bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if wait = max(l.pausedUntil.Sub(now), l.next.Sub(now)); wait > 0 {
		return wait, false
	}
	if l.inFlight >= l.allowed {
		return time.Hour, false
	}
	l.inFlight++
	if l.cycleStart.IsZero() {
		l.cycleStart = now
	}
	var seconds float64
	if l.rpm > 0 {
		seconds = 60 / l.rpm
	}
	if l.tpm > 0 {
		seconds = max(seconds, 60*float64(tokens)/l.tpm)
	}
	if l.learned > 0 {
		// Flat near the learned rate and steep far past it, so a lifted limit is found.
		growth := (1 - headroom) * math.Pow(now.Sub(l.cycleStart).Seconds()/l.plateau.Seconds(), 3)
		seconds = max(seconds, 1/(l.learned*(1+growth)))
	}
	if now.Sub(l.next) > catchUp {
		l.next = now
	}
	l.next = l.next.Add(time.Duration(seconds / headroom * float64(time.Second)))
	return 0, true
}

// release ends a request that was not throttled.
func (l *limiter) release() {
	l.mu.Lock()
	l.accepted++
	l.allowed = min(l.allowed+1, l.ceiling)
	l.free()
	l.mu.Unlock()
}

// throttle ends a request that was admitted at sent and told to wait. Everyone waits.
func (l *limiter) throttle(sent, now time.Time, wait time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.free()
	paused := sent.Before(l.pausedUntil)
	if resume := now.Add(wait); resume.After(l.pausedUntil) {
		l.pausedUntil = resume
	}
	if paused {
		return // it flew before the news of this throttling came
	}
	l.allowed = max(1, l.allowed/2)

	active, whole := now.Sub(l.cycleStart), l.pausedUntil.Sub(l.cycleStart)
	if whole < time.Second/2 {
		return // too short to measure
	}
	// Requests still in flight were let in, or they would be back by now.
	accepted := float64(l.accepted + l.inFlight)
	switch {
	case active >= 3*max(wait, time.Second):
		l.learned, l.plateau = accepted/active.Seconds(), min(3*max(l.plateau, shortPlateau), longPlateau)
	case accepted >= 8 || l.learned > 0:
		l.learned, l.plateau = max(accepted/whole.Seconds(), l.learned/2), shortPlateau
	}
	l.cycleStart, l.accepted = l.pausedUntil, -l.inFlight
}

func (l *limiter) free() {
	l.inFlight--
	select {
	case l.freed <- struct{}{}:
	default:
	}
}

// lowerCeiling is for a server that says how many requests it can work on.
func (l *limiter) lowerCeiling(slots int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.ceiling = min(l.ceiling, slots)
	l.allowed = min(l.allowed, l.ceiling)
}
