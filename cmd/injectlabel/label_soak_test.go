//go:build soak

package main

import "testing"

func TestSoakKilledRunsResume(t *testing.T) { killRuns(t, 100) }
