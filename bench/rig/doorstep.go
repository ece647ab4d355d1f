package rig

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	toxiproxy "github.com/Shopify/toxiproxy/v2"
	"github.com/rs/zerolog"

	"doorstep/stack"
)

// Server names the doorstep process that serves the API.
const Server = "doorstep"

// DoorstepOptions says how to deploy Doorstep.
type DoorstepOptions struct {
	Program     string
	Workers     int           // separate worker processes; with none, one process has both roles
	Delay       time.Duration // added to each answer of Postgres and Redis, in whole milliseconds
	TrustedPEM  []byte        // the certificate of HTTPS receivers
	Environment []string      // further settings, as NAME=VALUE
}

// StartDoorstep returns once every process is ready.
func (r *Rig) StartDoorstep(ctx context.Context, opts DoorstepOptions) error {
	databaseURL, err := r.delayed(r.postgres.URL("postgres"), r.postgres.Port(), opts.Delay)
	if err != nil {
		return err
	}
	redisURL, err := r.delayed(r.redis.URL(), r.redis.Port(), opts.Delay)
	if err != nil {
		return err
	}
	r.databaseURL = databaseURL
	var encryptionKey [32]byte
	rand.Read(encryptionKey[:])
	r.program, r.environment = opts.Program, append([]string{
		"DATABASE_URL=" + databaseURL,
		"REDIS_URL=" + redisURL,
		"DOORSTEP_ADMIN_KEY=" + r.Key,
		"DOORSTEP_ENCRYPTION_KEY=" + base64.StdEncoding.EncodeToString(encryptionKey[:]),
		"DOORSTEP_ALLOW_NETWORKS=127.0.0.0/8",
		"DOORSTEP_LOG_LEVEL=error",
	}, opts.Environment...)
	if opts.TrustedPEM != nil {
		path := filepath.Join(r.dir, "receiver.pem")
		if err := os.WriteFile(path, opts.TrustedPEM, 0o600); err != nil {
			return err
		}
		r.environment = append(r.environment, "SSL_CERT_FILE="+path)
	}

	role := "all"
	if opts.Workers > 0 {
		role = "api"
	}
	if r.URL, err = r.Serve(ctx, Server, role); err != nil {
		return err
	}
	for i := range opts.Workers {
		if _, err := r.Serve(ctx, fmt.Sprint("worker", i+1), "worker"); err != nil {
			return err
		}
	}
	return nil
}

// Serve adds a doorstep process, with further settings as NAME=VALUE, and returns its URL.
func (r *Rig) Serve(ctx context.Context, name, role string, settings ...string) (string, error) {
	port, err := stack.FreePort()
	if err != nil {
		return "", err
	}
	url := "http://" + loopback(port)
	environment := slices.Concat(r.environment, settings, []string{"DOORSTEP_LISTEN=" + loopback(port)})
	return url, r.spawn(ctx, name, answersOK(ctx, url+"/readyz"), environment, r.program, "serve", "--role", role)
}

// delayed returns url with a toxiproxy in place of the port, or as it is if there is no delay.
func (r *Rig) delayed(url string, port int, delay time.Duration) (string, error) {
	if delay == 0 {
		return url, nil
	}
	server := toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), zerolog.Nop())
	proxy := toxiproxy.NewProxy(server, loopback(port), loopback(0), loopback(port))
	if err := proxy.Start(); err != nil {
		return "", err
	}
	r.onClose(func() error { proxy.Stop(); return nil })
	toxic := fmt.Sprintf(`{"type":"latency","stream":"downstream","attributes":{"latency":%d}}`, delay.Milliseconds())
	_, err := proxy.Toxics.AddToxicJson(strings.NewReader(toxic))
	return strings.Replace(url, loopback(port), proxy.Listen, 1), err
}
