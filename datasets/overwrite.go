package datasets

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/injectdetx/injectlabel/datasets/internal/storage"
)

// CheckOutput fails if writing to path would overwrite one of the input's files,
// under whatever name. Open has already checked Options.Output.
func (in *Input) CheckOutput(path string) error {
	for _, f := range in.files {
		if path != "" && (overwrites(path, f.name) || f.spool != nil && in.isRedirectedFrom(path)) {
			return fmt.Errorf("the output %s would overwrite the input %s; choose another output", path, f.name)
		}
	}
	return nil
}

func (in *Input) isRedirectedFrom(path string) bool {
	stdin, isFile := in.options.Stdin.(*os.File)
	if in.options.Stdin == nil {
		stdin, isFile = os.Stdin, true
	}
	if !isFile {
		return false
	}
	from, fromErr := stdin.Stat()
	to, toErr := os.Stat(path)
	return fromErr == nil && toErr == nil && os.SameFile(from, to)
}

// overwrites reports whether output is the file input, or the labels folder that input is a part of.
func overwrites(output, input string) bool {
	if samePlace(output, input) {
		return true
	}
	if resolved, err := filepath.EvalSymlinks(input); err == nil {
		input = resolved
	}
	folder, name := filepath.Split(input)
	return partName.MatchString(name) && samePlace(output, folder)
}

func samePlace(a, b string) bool {
	if storage.IsRemote(a) || storage.IsRemote(b) {
		return strings.TrimSuffix(a, "/") == strings.TrimSuffix(b, "/")
	}
	first, firstErr := os.Stat(filepath.Clean(a))
	second, secondErr := os.Stat(filepath.Clean(b))
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

// leaveOutOwnOutput lets a job be run again whose output lies in its input
// folder: labels at the output's place are no input if all else is raw items.
func (in *Input) leaveOutOwnOutput() {
	isOutput := func(f *inputFile) bool { return f.found && overwrites(in.options.Output, f.name) }
	if in.options.Output == "" || !slices.ContainsFunc(in.files, isOutput) {
		return
	}
	others := 0
	for _, f := range in.files {
		p, _, err := openPart(in.ctx, f.name)
		if err == nil {
			_ = p.Close()
		}
		if isLabels := err == nil; isLabels != isOutput(f) {
			return
		}
		if !isOutput(f) {
			others++
		}
	}
	if others > 0 {
		in.files = slices.DeleteFunc(in.files, isOutput)
		in.notes = append(in.notes, fmt.Sprintf("%s is this job's output, so it is not read as input", in.options.Output))
	}
}
