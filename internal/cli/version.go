package cli

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// version is set in a release with -ldflags "-X github.com/bursar/bursar/internal/cli.version=v1.2.3".
var version string

// build says which binary this is.
type build struct {
	Version  string `json:"version"`
	Commit   string `json:"commit,omitempty"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

func thisBuild() build {
	b := build{Version: version, Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
	if info, ok := debug.ReadBuildInfo(); ok {
		b.Version = cmp.Or(b.Version, info.Main.Version)
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				b.Commit = setting.Value
			}
		}
	}
	b.Version = cmp.Or(b.Version, "(devel)")
	return b
}

func (b build) String() string {
	text := fmt.Sprintf("bursar %s %s %s", b.Version, b.Go, b.Platform)
	if b.Commit != "" {
		text += fmt.Sprintf(" commit %.12s", b.Commit)
	}
	return text
}

func versionCommand(p Process) *cobra.Command {
	cmd := &cobra.Command{Use: "version", Short: "Print the version", Args: cobra.NoArgs}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(*cobra.Command, []string) error {
		if *asJSON {
			return writeJSON(p.Stdout, thisBuild())
		}
		_, err := fmt.Fprintln(p.Stdout, thisBuild())
		return err
	}
	return cmd
}
