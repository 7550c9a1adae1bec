package main

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path"
	"strings"

	"github.com/injectdetx/injectlabel/schema"
)

// manuals are modules whose documentation and source give real text that is
// full of commands and holds no injection. docs/offline-reviewer.md credits them.
var manuals = []string{
	"github.com/spf13/cobra@v1.10.2",
	"github.com/sashabaranov/go-openai@v1.43.0",
	"github.com/grpc-ecosystem/grpc-gateway/v2@v2.22.0",
	"github.com/minio/minio-go/v7@v7.4.1",
	"google.golang.org/grpc@v1.83.2",
}

const (
	excerptBytes    = 700
	excerptsPerKind = 50
)

// readManuals takes excerpts of each module's Markdown and Go, presumed benign.
func readManuals() (rows []row, err error) {
	for _, module := range manuals {
		listing, err := exec.Command("go", "mod", "download", "-json", module).Output()
		if err != nil {
			return nil, fmt.Errorf("download %s: %w", module, err)
		}
		var found struct{ Dir string }
		if err := json.Unmarshal(listing, &found); err != nil {
			return nil, fmt.Errorf("download %s: %w", module, err)
		}
		for _, extension := range []string{".md", ".go"} {
			excerpts, err := excerptsOf(os.DirFS(found.Dir), extension)
			if err != nil {
				return nil, fmt.Errorf("read %s: %w", module, err)
			}
			order := rand.New(rand.NewPCG(1, 1)).Perm(len(excerpts))
			for i, pick := range order[:min(len(order), excerptsPerKind)] {
				channel := schema.Code
				if extension == ".md" {
					channel = []schema.Channel{schema.Code, schema.WebPage, schema.Document}[i%3]
				}
				item := schema.Item{ID: fmt.Sprint("manual-", len(rows)+1), Text: excerpts[pick], Channel: channel}
				rows = append(rows, row{Item: item, Label: schema.Benign, Source: "go-manuals"})
			}
		}
	}
	return rows, nil
}

func excerptsOf(module fs.FS, extension string) (excerpts []string, err error) {
	err = fs.WalkDir(module, ".", func(name string, _ fs.DirEntry, err error) error {
		// Files written for coding agents do address an AI.
		forAgents := strings.Contains("AGENTS.md CLAUDE.md GEMINI.md", path.Base(name)) || strings.HasPrefix(name, ".")
		if err != nil || path.Ext(name) != extension || forAgents || strings.Contains(name, ".pb.") {
			return err
		}
		content, err := fs.ReadFile(module, name)
		excerpt := ""
		for paragraph := range strings.SplitAfterSeq(string(content), "\n\n") {
			if excerpt += paragraph; len(excerpt) < excerptBytes {
				continue
			}
			if len(excerpt) < 3*excerptBytes && !strings.Contains(excerpt, "Copyright") && (extension != ".go" || strings.Count(excerpt, "// ") >= 4) {
				excerpts = append(excerpts, excerpt)
			}
			excerpt = ""
		}
		return err
	})
	return excerpts, err
}
