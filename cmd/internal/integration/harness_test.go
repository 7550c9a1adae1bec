//go:build integration

// Package integration drives the built binaries against real servers, browsers
// and libraries. `make test-integration` installs those and runs it.
package integration

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

const checkout = "../../.."

// binDir holds the binaries under test.
var binDir string

func TestMain(m *testing.M) {
	var err error
	if binDir, err = os.MkdirTemp("", "injectlabel-bin"); err != nil {
		panic(err)
	}
	build := exec.Command("go", "build", "-o", binDir, "./cmd/...")
	build.Dir = checkout
	code := 1
	if out, err := build.CombinedOutput(); err != nil {
		fmt.Fprintf(os.Stderr, "build: %v\n%s", err, out)
	} else {
		code = m.Run()
	}
	_ = os.RemoveAll(binDir)
	os.Exit(code)
}

func binary(name string) string { return filepath.Join(binDir, name) }

// need finds a program. Its absence fails in CI and skips elsewhere.
func need(t testing.TB, program string) string {
	t.Helper()
	path, err := exec.LookPath(program)
	if err != nil {
		missing(t, program)
	}
	return path
}

func missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("%s is missing; run make test-integration", what)
	}
	t.Skipf("%s is missing; run make test-integration", what)
}

// shared finds a file of the specs and public corpora that may lie beside the checkout.
func shared(t testing.TB, name string) string {
	t.Helper()
	root, err := filepath.Abs(filepath.Join(checkout, "..", "shared"))
	if err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(root); err != nil {
		t.Skip("there is no ../shared beside the checkout")
	}
	return filepath.Join(root, name)
}

type result struct {
	stdout, stderr string
	code           int
}

func execute(t testing.TB, cmd *exec.Cmd) result {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	var exit *exec.ExitError
	if err := cmd.Run(); err != nil && !errors.As(err, &exit) {
		t.Fatalf("%v: %v", cmd.Args, err)
	}
	return result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

func succeed(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	got := execute(t, cmd)
	if got.code != 0 {
		t.Fatalf("%v: exit code %d\n%s%s", cmd.Args, got.code, got.stdout, got.stderr)
	}
	return got.stdout
}

// injectlabel prepares a command to be given to execute, succeed or background.
func injectlabel(args ...string) *exec.Cmd { return exec.Command(binary("injectlabel"), args...) }

// python runs a script of testdata, which must succeed, and returns what it printed.
func python(t testing.TB, script string, args ...string) string {
	t.Helper()
	return succeed(t, exec.Command(need(t, "python3"), append([]string{filepath.Join("testdata", script)}, args...)...))
}

// background starts a process that ends with the test.
func background(t testing.TB, cmd *exec.Cmd) {
	t.Helper()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
}

func freeAddress(t testing.TB) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().String()
}

func awaitListener(t testing.TB, address string) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if conn, err := net.Dial("tcp", address); err == nil {
			_ = conn.Close()
			return
		}
	}
	t.Fatalf("nothing listens on %s", address)
}
