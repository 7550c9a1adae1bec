//go:build integration

package integration

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// labelledSample returns the embedded sample as the offline reviewer labels it.
func labelledSample(t *testing.T) string {
	t.Helper()
	items, labels := filepath.Join(t.TempDir(), "sample.jsonl"), filepath.Join(t.TempDir(), "labels.parquet")
	succeed(t, injectlabel("sample", "-o", items))
	succeed(t, injectlabel("label", items, "-o", labels))
	return labels
}

// keepHubOffline stops Hugging Face's libraries from reporting or looking anything up.
func keepHubOffline(t *testing.T) {
	t.Setenv("HF_HOME", t.TempDir())
	t.Setenv("HF_HUB_OFFLINE", "1")
	t.Setenv("HF_HUB_DISABLE_TELEMETRY", "1")
	t.Setenv("GRADIO_ANALYTICS_ENABLED", "False")
}

func TestOpenEnvValidatesAndPlaysTriage(t *testing.T) {
	keepHubOffline(t)
	openenv, labels, address := need(t, "openenv"), labelledSample(t), freeAddress(t)
	url, deploy := "http://"+address, filepath.Join(checkout, "cmd", "injectlabel", "deploy")
	background(t, injectlabel("triage", "serve", "--addr", address, "--data", labels))
	awaitListener(t, address)

	for _, args := range [][]string{{"--url", url, "--timeout", "60"}, {deploy, "--level", "static", "--skip-build"}} {
		if report := succeed(t, exec.Command(openenv, append([]string{"validate"}, args...)...)); !strings.Contains(report, "Verdict: PASS") {
			t.Errorf("openenv validate %v:\n%s", args, report)
		}
	}
	python(t, "openenv_play.py", url, labels, deploy)

	remote := succeed(t, injectlabel("triage", "play", "--url", url, "--json"))
	if local := succeed(t, injectlabel("triage", "play", "--data", labels, "--json")); remote != local {
		t.Errorf("against the server:\n%s\nbut in the process:\n%s", remote, local)
	}
}
