package harness

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"doorstep/stack"
)

// nginxConfig runs one process, which stays the user that started it, and keeps every file in its own directory.
const nginxConfig = `
daemon off;
master_process off;
pid nginx.pid;
error_log stderr;
events {}
http {
	client_body_temp_path body;
	proxy_temp_path proxy;
	fastcgi_temp_path fastcgi;
	scgi_temp_path scgi;
	uwsgi_temp_path uwsgi;
	log_format requests '$server_protocol $request_method $request_uri $status';
	access_log requests.log requests;
	server {
		listen %s;
		ssl_certificate "%s";
		ssl_certificate_key "%s";
		%s
	}
}
`

// NginxOptions says how nginx serves HTTPS.
type NginxOptions struct {
	Certificate Certificate
	// Directives go in the server block.
	Directives string
	// Addr is where it listens; a free loopback port unless given.
	Addr string
	// HTTP1 turns HTTP/2 off.
	HTTP1 bool
}

// Nginx is a real nginx that serves HTTPS on loopback.
type Nginx struct {
	URL string

	t   testing.TB
	dir string
}

// StartNginx returns once nginx listens, and stops it when the test ends.
func StartNginx(t testing.TB, options NginxOptions) *Nginx {
	t.Helper()
	program, err := exec.LookPath("nginx")
	if err != nil {
		program, err = exec.LookPath("/usr/sbin/nginx") // which is not on an ordinary user's PATH
	}
	require.NoError(t, err, "find nginx; make test installs it")

	dir := TempDir(t)
	addr := cmp.Or(options.Addr, FreeAddr())
	listen := addr + " ssl"
	if !options.HTTP1 {
		listen += " http2"
	}
	config := fmt.Sprintf(nginxConfig, listen, options.Certificate.File, options.Certificate.KeyFile, options.Directives)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "nginx.conf"), []byte(config), 0o600))

	cmd := exec.CommandContext(context.Background(), program, "-p", dir, "-c", "nginx.conf", "-e", "stderr")
	process, err := stack.StartProcess(cmd, filepath.Join(dir, "nginx.log"), syscall.SIGTERM)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, process.Stop()) })
	require.NoError(t, process.Await(t.Context(), func() bool {
		_, err := os.Stat(filepath.Join(dir, "nginx.pid")) // it is written once the port is open
		return err == nil
	}))
	return &Nginx{URL: "https://" + addr, t: t, dir: dir}
}

// Requests returns a line for each request that has ended, such as "HTTP/2.0 POST /hook 200".
func (n *Nginx) Requests() []string {
	n.t.Helper()
	log, err := os.ReadFile(filepath.Join(n.dir, "requests.log"))
	require.NoError(n.t, err)
	return strings.FieldsFunc(string(log), func(r rune) bool { return r == '\n' })
}
