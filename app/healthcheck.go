package app

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/spf13/cobra"
)

func healthcheckCommand() *cobra.Command {
	var ofRelay bool
	cmd := &cobra.Command{
		Use:   "healthcheck",
		Short: "Exit with 0 if the server at DOORSTEP_LISTEN is ready",
		Long:  "Asks /readyz of the server on this machine. It serves as the health check of a container that has no curl.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			environ, err := environment()
			if err != nil {
				return err
			}
			s := &settings{environ: environ}
			listen := listenSetting(s)
			if ofRelay {
				listen = setting(s, relayListenVariable, required, parseListen)
			}
			if err := errors.Join(s.problems...); err != nil {
				return err
			}
			return checkReady(cmd.Context(), listen)
		},
	}
	cmd.Flags().BoolVar(&ofRelay, "relay", false, "ask the relay at "+relayListenVariable+" instead")
	return cmd
}

func checkReady(ctx context.Context, listen string) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, localURL(listen)+"/readyz", nil)
	if err != nil {
		return fmt.Errorf("DOORSTEP_LISTEN: %w", err)
	}
	resp, err := ownServerClient().Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("not ready: %s answered %s", req.URL, resp.Status)
	}
	return nil
}

// localURL reaches a listening address from this machine, whatever the server's public URL.
func localURL(listen string) string {
	if host, port, err := net.SplitHostPort(listen); err == nil && (host == "" || net.ParseIP(host).IsUnspecified()) {
		listen = net.JoinHostPort("127.0.0.1", port)
	}
	return "http://" + listen
}

// ownServerClient reaches the server on this machine: through no proxy, and leaving no connection to delay its stop.
func ownServerClient() *http.Client {
	return &http.Client{Timeout: 10 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}
}
