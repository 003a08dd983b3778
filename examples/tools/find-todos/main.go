// A tool in Go; docs/tools.md says how to build it.
package main

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

type parameters struct {
	Extension string `json:"extension"`
}

type reply struct {
	Content  string         `json:"content"`
	IsError  bool           `json:"is_error"`
	Metadata map[string]int `json:"metadata"`
}

func findTodos(extension string) (found []string, err error) {
	err = filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !strings.HasSuffix(path, extension) {
			return err
		}
		text, err := os.ReadFile(path)
		for index, line := range strings.Split(string(text), "\n") {
			if strings.Contains(line, "TODO") {
				found = append(found, fmt.Sprintf("%s:%d: %s", path, index+1, strings.TrimSpace(line)))
			}
		}
		return err
	})
	return found, err
}

func main() {
	var input parameters
	var found []string
	err := json.NewDecoder(os.Stdin).Decode(&input)
	if err == nil {
		found, err = findTodos(input.Extension)
	}
	answer := reply{Content: strings.Join(found, "\n"), Metadata: map[string]int{"count": len(found)}}
	if err != nil {
		answer.Content, answer.IsError = err.Error(), true
	}
	if json.NewEncoder(os.Stdout).Encode(answer) != nil {
		os.Exit(1)
	}
}
