package rig

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"doorstep/stack"
)

// EventType is the type of the benchmark's events. Outpost must be told it in advance.
const EventType = "bench.event"

// OutpostConcurrency is what Outpost's own load test gives each service; its default is 1.
const OutpostConcurrency = 200

// StartOutpost runs RabbitMQ and Outpost's three services from a folder that holds outpost and outpost-server.
func (r *Rig) StartOutpost(ctx context.Context, folder string, deliveryConcurrency int) error {
	brokerPort, err := r.startRabbitMQ(ctx)
	if err != nil {
		return err
	}
	settings := []string{
		"POSTGRES_URL=" + r.postgres.URL("postgres"),
		"REDIS_HOST=127.0.0.1", "REDIS_PORT=" + strconv.Itoa(r.redis.Port()),
		"RABBITMQ_SERVER_URL=amqp://guest:guest@" + loopback(brokerPort),
		"TOPICS=" + EventType, "DISABLE_TELEMETRY=true", "LOG_LEVEL=error", "DELIVERY_TIMEOUT_SECONDS=10",
		"API_KEY=" + r.Key, "API_JWT_SECRET=" + rand.Text(), "AES_ENCRYPTION_SECRET=" + (rand.Text() + rand.Text())[:32],
		"PUBLISH_MAX_CONCURRENCY=" + strconv.Itoa(OutpostConcurrency),
		"LOG_MAX_CONCURRENCY=" + strconv.Itoa(OutpostConcurrency),
		"DELIVERY_MAX_CONCURRENCY=" + strconv.Itoa(deliveryConcurrency),
	}
	if output, err := r.command(ctx, settings, filepath.Join(folder, "outpost"), "migrate", "apply", "--yes").CombinedOutput(); err != nil {
		return fmt.Errorf("migrate Outpost: %w\n%s", err, output)
	}
	for _, service := range []string{"api", "delivery", "log"} {
		port, err := stack.FreePort()
		if err != nil {
			return err
		}
		url := "http://" + loopback(port)
		if service == "api" {
			r.URL = url
		}
		environment := slices.Concat(settings, []string{"SERVICE=" + service, "API_PORT=" + strconv.Itoa(port)})
		if err := r.spawn(ctx, service, answersOK(ctx, url+"/healthz"), environment, filepath.Join(folder, "outpost-server")); err != nil {
			return err
		}
	}
	return nil
}

func (r *Rig) startRabbitMQ(ctx context.Context) (port int, err error) {
	var epmdPort, clusterPort int
	for _, p := range []*int{&port, &epmdPort, &clusterPort} {
		if *p, err = stack.FreePort(); err != nil {
			return 0, err
		}
	}
	config, plugins := filepath.Join(r.dir, "rabbitmq.conf"), filepath.Join(r.dir, "rabbitmq-plugins")
	for path, text := range map[string]string{config: "listeners.tcp.1 = " + loopback(port), plugins: "[]."} {
		if err := os.WriteFile(path, []byte(text+"\n"), 0o600); err != nil {
			return 0, err
		}
	}
	environment := []string{
		"ERL_EPMD_ADDRESS=127.0.0.1", "ERL_EPMD_PORT=" + strconv.Itoa(epmdPort),
		"RABBITMQ_NODENAME=bench@localhost", "RABBITMQ_DIST_PORT=" + strconv.Itoa(clusterPort),
		"RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS=-kernel inet_dist_use_interface {127,0,0,1}",
		"RABBITMQ_CONFIG_FILE=" + config, "RABBITMQ_ENABLED_PLUGINS_FILE=" + plugins,
		"RABBITMQ_MNESIA_BASE=" + filepath.Join(r.dir, "rabbitmq"), "RABBITMQ_LOG_BASE=" + filepath.Join(r.dir, "rabbitmq-log"),
	}
	// Left to itself, Erlang would start its port mapper as a daemon that outlives the benchmark.
	if err := r.spawn(ctx, "epmd", listens(ctx, epmdPort), environment, "epmd"); err != nil {
		return 0, err
	}
	// On Debian the command on the PATH is a wrapper that insists on the system's own directories.
	program := "/usr/lib/rabbitmq/bin/rabbitmq-server"
	if _, err := os.Stat(program); err != nil {
		program = "rabbitmq-server"
	}
	return port, r.spawn(ctx, "rabbitmq", listens(ctx, port), environment, program)
}

func listens(ctx context.Context, port int) func() bool {
	return func() bool {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", loopback(port))
		return err == nil && conn.Close() == nil
	}
}
