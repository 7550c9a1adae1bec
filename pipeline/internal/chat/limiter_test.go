package chat

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/injectdetx/injectlabel/pipeline/llm"
)

// A provider admits a request, or names a wait.
type provider func(now time.Duration) (wait time.Duration, admitted bool)

func bucket(perSecond, burst float64, grain time.Duration) provider {
	tokens, last := burst, time.Duration(0)
	return func(now time.Duration) (time.Duration, bool) {
		tokens, last = min(burst, tokens+(now-last).Seconds()*perSecond), now
		if tokens >= 1 {
			tokens--
			return 0, true
		}
		return roundUp(time.Duration((1-tokens)/perSecond*1e9), grain), false
	}
}

func windows(perSecond int, grain time.Duration) provider {
	used := map[time.Duration]int{}
	return func(now time.Duration) (time.Duration, bool) {
		window := now.Truncate(time.Second)
		used[window]++
		return roundUp(window+time.Second-now, grain), used[window] <= perSecond
	}
}

func roundUp(wait, grain time.Duration) time.Duration { return (wait + grain - 1).Truncate(grain) }

// simulate runs a limiter that always has work, on a simulated clock.
func simulate(e llm.Endpoint, p provider, latency, length time.Duration, tokens int) (accepted, throttled int, l *limiter) {
	type flight struct {
		sent, back, wait time.Duration
		admitted         bool
	}
	l, epoch := newLimiter(e), time.Unix(1e9, 0)
	var flying []flight
	for now := time.Duration(0); now < length; now += 500 * time.Microsecond {
		flying = slices.DeleteFunc(flying, func(f flight) bool {
			if f.back <= now && f.admitted {
				l.release()
			} else if f.back <= now {
				l.throttle(epoch.Add(f.sent), epoch.Add(now), f.wait)
			}
			return f.back <= now
		})
		for {
			if _, ok := l.admit(epoch.Add(now), tokens); !ok {
				break
			}
			f := flight{sent: now, back: now + latency}
			if f.wait, f.admitted = p(now); f.admitted {
				accepted++
			} else {
				f.back = now + 5*time.Millisecond
				throttled++
			}
			flying = append(flying, f)
		}
	}
	return accepted, throttled, l
}

func TestPacingStaysJustUnderALimit(t *testing.T) {
	const limit, length = 100, 5 * time.Minute
	for name, c := range map[string]struct {
		endpoint llm.Endpoint
		provider provider
	}{
		"told rpm, no burst":          {llm.Endpoint{RPM: 60 * limit}, bucket(limit, 2, time.Second)},
		"told tpm, windows":           {llm.Endpoint{TPM: 60 * limit * 500}, windows(limit, time.Second)},
		"untold, bucket, exact waits": {llm.Endpoint{}, bucket(limit, limit, time.Millisecond)},
		"untold, small bucket":        {llm.Endpoint{}, bucket(limit, 10, time.Millisecond)},
		"untold, bucket, whole waits": {llm.Endpoint{}, bucket(limit, limit, time.Second)},
		"untold, windows":             {llm.Endpoint{}, windows(limit, time.Millisecond)},
		"untold, windows, whole":      {llm.Endpoint{}, windows(limit, time.Second)},
	} {
		c.endpoint.Concurrency = 64
		accepted, throttled, l := simulate(c.endpoint, c.provider, 200*time.Millisecond, length, 500)
		used, refused := float64(accepted)/limit/length.Seconds(), float64(throttled)/float64(accepted+throttled)
		t.Logf("%s: %.1f%% of the limit, %.2f%% throttled", name, 100*used, 100*refused)
		if told := c.endpoint.RPM+c.endpoint.TPM > 0; used < 0.95 || refused >= 0.02 || told && throttled > 0 || l.allowed < 32 {
			t.Errorf("%s: %.3f of the limit, %.3f throttled, concurrency %d", name, used, refused, l.allowed)
		}
	}
}

func TestPaceRecoversWhenALimitIsLifted(t *testing.T) {
	tight, late := bucket(20, 20, time.Millisecond), 0
	simulate(llm.Endpoint{Concurrency: 64}, func(now time.Duration) (time.Duration, bool) {
		if now < 5*time.Second {
			return tight(now)
		}
		if now >= 110*time.Second {
			late++
		}
		return 0, true
	}, 200*time.Millisecond, 2*time.Minute, 0)
	if ideal := 10 * 64 / 0.2; math.Abs(float64(late)/ideal-1) > 0.05 {
		t.Errorf("%d requests in the last ten seconds, want about %.0f", late, ideal)
	}
}

func TestThrottlingThatIsNotAboutPaceDoesNotWearItDown(t *testing.T) {
	for _, every := range []int{3, 10, 50} {
		calls, late := 0, 0
		simulate(llm.Endpoint{Concurrency: 16}, func(now time.Duration) (time.Duration, bool) {
			if calls++; now >= time.Minute {
				late++
			}
			return 10 * time.Millisecond, calls%every != 0
		}, 20*time.Millisecond, 2*time.Minute, 0)
		if late < 60*30 {
			t.Errorf("with every %d throttled, the second minute has %d requests", every, late)
		}
	}
}

func TestThrottlingPausesEveryoneAndHalvesConcurrencyOnce(t *testing.T) {
	l, start := newLimiter(llm.Endpoint{Concurrency: 8}), time.Unix(1e9, 0)
	for range 3 {
		l.admit(start, 0)
	}
	for range 3 {
		l.throttle(start, start.Add(time.Millisecond), time.Second)
	}
	if _, admitted := l.admit(start.Add(time.Second), 0); admitted || l.allowed != 4 {
		t.Errorf("admitted during the wait: %v; concurrency %d", admitted, l.allowed)
	}
}
