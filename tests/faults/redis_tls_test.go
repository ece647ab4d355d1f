//go:build linux

// Only Linux has all of 127.0.0.0/8, and reads SSL_CERT_FILE.

package faults

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	h "doorstep/tests/harness"
)

func TestSentinelOverTLSVerifiesEachNodeByItsOwnName(t *testing.T) {
	t.Parallel()
	const downHost, sentinelHost, primaryHost, misnamedHost = "127.0.0.2", "127.0.0.1", "127.0.0.3", "127.0.0.4"
	authority := h.NewAuthority(t)
	sentinelCert, primaryCert := authority.Issue(sentinelHost), authority.Issue(primaryHost)

	primaryPort, sentinelPort := freePort(t), freePort(t)
	startRedis(t, freePort(t), "--bind", primaryHost, misnamedHost, "--port", "0", "--tls-port", strconv.Itoa(primaryPort),
		"--tls-cert-file", primaryCert.File, "--tls-key-file", primaryCert.KeyFile, "--tls-auth-clients", "no")
	startDaemon(t, sentinelPort, fmt.Sprintf(`bind %s
port 0
tls-port %d
tls-cert-file %s
tls-key-file %s
tls-ca-cert-file %s
tls-auth-clients no
tls-replication yes
requirepass watchword
sentinel monitor main %s %d 1
sentinel monitor misnamed %s %d 1
`, sentinelHost, sentinelPort, sentinelCert.File, sentinelCert.KeyFile, authority.File,
		primaryHost, primaryPort, misnamedHost, primaryPort), *redisProgram, "--sentinel")
	// The first sentinel in the URL is down, and no node has its name.
	through := func(password, name string) h.Env {
		return h.Env{"REDIS_URL": fmt.Sprintf("rediss+sentinel://:%s@%s:%d/0?master_name=%s&addr=%[5]s:%[3]d",
			password, downHost, sentinelPort, name, sentinelHost)}
	}
	deployment := h.NewDeployment(t, authority.Trusted())

	server := deployment.Start(h.All, through("watchword", "main"))
	awaitRedis(t, server, "ok")
	deliverAfterARetry(t, server.Client)

	misled := deployment.Start(h.API, through("watchword", "misnamed"))
	awaitRedis(t, misled, "down")
	misled.WaitOutput("certificate is valid for " + primaryHost + ", not " + misnamedHost)

	// The first sentinel's name is good for any node, as where all share one certificate.
	shared := strings.Replace(through("watchword", "misnamed")["REDIS_URL"], downHost, primaryHost, 1)
	awaitRedis(t, deployment.Start(h.API, h.Env{"REDIS_URL": shared}), "ok")

	assert.Contains(t, refusedStart(t, deployment.Env.With(through("wrong", "main"))), "correct the user and password")
	direct := h.Env{"REDIS_URL": fmt.Sprintf("rediss://:watchword@%s:%d", sentinelHost, sentinelPort)}
	assert.Contains(t, refusedStart(t, deployment.Env.With(direct)), "this is a sentinel")
}
