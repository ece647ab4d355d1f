package app

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// version is set by `make dist`. Other builds have the one that Go derives from git.
var version string

func currentVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}

func versionCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "version", Short: "Print the version", Example: "  doorstep version --json", Args: cobra.NoArgs}
	return printing(cmd, func() (any, string, error) {
		platform := runtime.GOOS + "/" + runtime.GOARCH
		return map[string]string{"version": currentVersion(), "go": runtime.Version(), "platform": platform},
			fmt.Sprintf("doorstep %s (%s, %s)", currentVersion(), runtime.Version(), platform), nil
	})
}
