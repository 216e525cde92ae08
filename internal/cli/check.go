package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bursar/bursar/internal/app"
	"github.com/bursar/bursar/internal/config"
)

func checkCommand(p Process) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Validate the settings, and print them without secrets",
		Long:  "Validate the settings as serve would, and print them without secrets. It connects to nothing.",
		Args:  cobra.NoArgs,
	}
	src := settingsFlags(cmd, p)
	cmd.RunE = func(*cobra.Command, []string) error {
		cfg, err := config.Load(*src)
		if err != nil {
			return err
		}
		if err := cfg.CheckListen(); err != nil {
			return err
		}
		if err := app.Check(cfg); err != nil {
			return err
		}
		var out strings.Builder
		cfg.Describe(&out)
		out.WriteString("limits\n")
		for _, line := range cfg.LimitLines() {
			fmt.Fprintf(&out, "  %s\n", line)
		}
		out.WriteString("\n")
		for _, warning := range cfg.Warnings {
			fmt.Fprintf(&out, "warning: %s\n", warning)
		}
		_, err = fmt.Fprintln(p.Stdout, inert(out.String())+"The settings are valid.")
		return err
	}
	return cmd
}
