// Package cli is the commands of the bursar binary.
package cli

import (
	"errors"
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

// note tells the person at the terminal something that is not the command's output.
func (p Process) note(format string, args ...any) {
	fmt.Fprintln(p.Stderr, oneLine(fmt.Sprintf(format, args...)))
}

// exitCode ends a command that has already said why.
type exitCode int

const (
	exitDegraded  exitCode = 3
	exitCancelled exitCode = 130 // as after SIGINT
)

func (c exitCode) Error() string { return fmt.Sprint("exit code ", int(c)) }

// Main runs a command and returns its exit code.
func Main(p Process) int {
	root := &cobra.Command{
		Use:           "bursar",
		Short:         "An LLM agent server that cannot overspend",
		Version:       strings.TrimPrefix(thisBuild().String(), "bursar "),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetArgs(p.Args)
	root.SetIn(p.Stdin)
	root.SetOut(p.Stdout)
	root.SetErr(p.Stderr)
	root.SetVersionTemplate("bursar {{.Version}}\n")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	root.AddCommand(serveCommand(p), checkCommand(p), healthCommand(p), versionCommand(p),
		chatCommand(p), budgetCommand(p), sessionsCommand(p), keysCommand(p))

	err := root.Execute()
	if code, ok := errors.AsType[exitCode](err); ok {
		return int(code)
	} else if err != nil {
		p.report(err)
		return 1
	}
	return 0
}

func (p Process) report(err error) {
	fmt.Fprintln(p.Stderr, "bursar:", inert(strings.TrimPrefix(err.Error(), "bursar: ")))
}

// group is a command that only holds others. Left alone, cobra would answer a misspelt one with exit code 0.
func group(use, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, RunE: func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return cmd.Help()
		}
		return fmt.Errorf("unknown command %q; see %s --help", args[0], cmd.CommandPath())
	}}
	cmd.AddCommand(commands...)
	return cmd
}

// expect refuses other numbers of arguments by showing the command's form.
func expect(count cobra.PositionalArgs) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if count(cmd, args) != nil {
			return fmt.Errorf("usage: %s", cmd.UseLine())
		}
		return nil
	}
}

func isTerminal[T any](stream T) bool {
	file, ok := any(stream).(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}
