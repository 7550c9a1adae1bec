//go:build integration

// Command floor is the least that a Go client can do for a corpus: it sends each
// text after a constant prompt and throws the reply away.
//
//	floor CORPUS.jsonl PROMPT BASE_URL CONCURRENCY
package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"slices"
	"strconv"

	"golang.org/x/sync/errgroup"
)

func main() {
	if err := run(os.Args[1], os.Args[2], os.Args[3], os.Args[4]); err != nil {
		log.Fatal(err)
	}
}

func run(corpusPath, promptPath, baseURL, workers string) error {
	concurrency, err := strconv.Atoi(workers)
	if err != nil {
		return err
	}
	prompt, err := os.ReadFile(promptPath)
	if err != nil {
		return err
	}
	corpus, err := os.Open(corpusPath)
	if err != nil {
		return err
	}
	defer corpus.Close()
	system, _ := json.Marshal(string(prompt))
	prefix := fmt.Appendf(nil, `{"model":"fake","messages":[{"role":"system","content":%s},{"role":"user","content":`, system)
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: concurrency, WriteBufferSize: 32 << 10}}

	texts := make(chan string, concurrency)
	var group errgroup.Group
	for range concurrency {
		group.Go(func() error {
			for text := range texts {
				user, _ := json.Marshal(text)
				response, err := client.Post(baseURL+"/chat/completions", "application/json", bytes.NewReader(slices.Concat(prefix, user, []byte("}]}"))))
				if err != nil {
					log.Fatal(err)
				}
				_, _ = io.Copy(io.Discard, response.Body)
				_ = response.Body.Close()
			}
			return nil
		})
	}
	lines := bufio.NewScanner(corpus)
	lines.Buffer(nil, 1<<24)
	for lines.Scan() {
		var item struct{ Text string }
		if err := json.Unmarshal(lines.Bytes(), &item); err != nil {
			return err
		}
		texts <- item.Text
	}
	close(texts)
	_ = group.Wait()
	return lines.Err()
}
