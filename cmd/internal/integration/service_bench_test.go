//go:build integration

package integration

import (
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// BenchmarkServiceLatency offers the built-in reviewer 1,000 requests a second
// over loopback. The loop is open: a request's time runs from when it was due,
// so a stall counts against every request that it delays. /healthz shows how
// much of that is the machine and the client.
func BenchmarkServiceLatency(b *testing.B) {
	const (
		requests = 10_000
		gap      = time.Millisecond
		target   = 20 * time.Millisecond
	)
	for _, load := range []struct {
		name, path string
		bodies     []string
	}{{"guard", "/v1/guard", guardBodies()}, {"scan", "/scan", guardBodies()}, {"healthz", "/healthz", []string{""}}} {
		b.Run(load.name, func(b *testing.B) {
			service := startGuard(b, b.TempDir())
			service.must(b, load.path, load.bodies[0], serviceKey)
			var all []time.Duration
			var failed atomic.Int64
			for b.Loop() {
				took, started := make([]time.Duration, requests), time.Now()
				var inFlight sync.WaitGroup
				for i := range took {
					due := started.Add(time.Duration(i) * gap)
					time.Sleep(time.Until(due))
					inFlight.Go(func() {
						if response, err := service.send(load.path, load.bodies[i%len(load.bodies)], serviceKey); err != nil || response.status != http.StatusOK {
							failed.Add(1)
						}
						took[i] = time.Since(due)
					})
				}
				inFlight.Wait()
				all = append(all, took...)
			}
			service.stop(b)

			slices.Sort(all)
			p99, cpu := all[len(all)*99/100], service.cmd.ProcessState.UserTime()+service.cmd.ProcessState.SystemTime()
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(all[len(all)/2].Seconds()*1000, "p50-ms")
			b.ReportMetric(p99.Seconds()*1000, "p99-ms")
			b.ReportMetric(float64(p99)/float64(target), "p99/target")
			b.ReportMetric(cpu.Seconds()*1000/float64(len(all)), "server-cpu-ms/request")
			b.ReportMetric(float64(failed.Load()), "failed")
		})
	}
}
