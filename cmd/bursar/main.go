// Command bursar is an LLM agent server that cannot overspend, and its command line.
package main

import (
	"os"

	"github.com/bursar/bursar/internal/cli"
)

func main() {
	os.Exit(cli.Main(cli.Process{Args: os.Args[1:], Environ: os.Environ(), Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}))
}
