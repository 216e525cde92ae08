// Package cli is the commands of the bursar binary.
package cli

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"
)

// Process is all that a command takes from its surroundings.
type Process struct {
	Args    []string
	Environ []string
	Stdin   io.Reader
	Stdout  io.Writer
	Stderr  io.Writer
}

func (p Process) getenv(name string) string {
	for _, pair := range slices.Backward(p.Environ) {
		if value, ok := strings.CutPrefix(pair, name+"="); ok {
			return value
		}
	}
	return ""
}

// Main runs a command and returns its exit code.
func Main(p Process) int {
	root := &cobra.Command{
		Use:           "bursar",
		Short:         "An LLM agent server that cannot overspend",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetArgs(p.Args)
	root.SetIn(p.Stdin)
	root.SetOut(p.Stdout)
	root.SetErr(p.Stderr)
	root.AddCommand(serveCommand(p), checkCommand(p), healthCommand(p), versionCommand(p))
	if err := root.Execute(); err != nil {
		_, _ = fmt.Fprintln(p.Stderr, "bursar:", inert(err.Error()))
		return 1
	}
	return 0
}

func isTerminal[T any](stream T) bool {
	file, ok := any(stream).(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}
