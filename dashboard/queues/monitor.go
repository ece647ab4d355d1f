// Package queues serves asynqmon. Postgres decides what is sent and when, so the buttons that would
// change only Redis are carried out through package ops, or refused with the reason.
package queues

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"net/http"
	"regexp"
	"strings"

	"github.com/gofiber/fiber/v2"
	"github.com/gofiber/fiber/v2/middleware/adaptor"
	"github.com/hibiken/asynqmon"

	"doorstep/handlers"
	"doorstep/jobs/queue"
	"doorstep/ops"
)

// A Monitor is asynqmon on Doorstep's Redis.
type Monitor struct {
	// dashboard is an address for browsers, and root starts the paths that requests come with.
	dashboard, root string
	service         *ops.Service
	redis           *queue.Redis
	asynqmon        fiber.Handler
}

// sharedClient has asynqmon use the client that is already open.
type sharedClient struct{ redis *queue.Redis }

func (s sharedClient) MakeRedisClient() any { return s.redis.Client }

// New returns a monitor that lives under the dashboard's path.
func New(base handlers.BasePath, dashboard string, service *ops.Service, redis *queue.Redis) *Monitor {
	root := dashboard + "/queues"
	monitor := asynqmon.New(asynqmon.Options{RootPath: base.Address(root), RedisConnOpt: sharedClient{redis}})
	return &Monitor{
		dashboard: base.Address(dashboard), root: root, service: service, redis: redis,
		asynqmon: adaptor.HTTPHandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			// asynqmon has one root for its links and its routes, so it gets back what the proxy stripped.
			r.URL.Path = base.Address(r.URL.Path)
			monitor.ServeHTTP(w, r)
		}),
	}
}

// Serve answers the request of an admin.
func (m *Monitor) Serve(ctx context.Context, c *fiber.Ctx, caller ops.Caller) error {
	if c.Method() != http.MethodGet {
		if err := m.change(ctx, c, caller); err != nil && !errors.Is(err, errAnswered) {
			refusal := m.service.Explain(err)
			return c.Status(refusal.Status).SendString(refusal.Detail) // asynqmon shows a response as text
		}
		return nil
	}
	if err := m.asynqmon(c); err != nil {
		return err
	}
	switch body := c.Response().Body(); {
	case strings.HasPrefix(c.Path(), m.root+"/api/") && len(body) > 0 && body[0] == '{':
		c.Type("json", "utf-8")
	case strings.HasSuffix(c.Path(), ".svg"):
		c.Type("svg")
	case strings.HasPrefix(string(c.Response().Header.ContentType()), fiber.MIMETextHTML):
		installation, err := m.service.Installation(ctx, caller)
		if err != nil {
			return err
		}
		if installation.Paused {
			body = bytes.Replace(body, []byte("</body>"), []byte(pauseNotice+"</body>"), 1)
		}
		return m.fitPage(c, string(body))
	}
	return nil
}

const pauseNotice = `<p role="status" style="position:fixed;inset:auto 0 0;z-index:2000;margin:0;padding:12px;` +
	`background:#fde68a;color:#422006;font:14px system-ui;text-align:center">All deliveries are paused. No task runs until they are resumed.</p>`

var (
	// The fonts are on another host, and a browser fetches the manifest without the session.
	unwantedLink = regexp.MustCompile(`<link rel="(stylesheet|manifest)"[^>]*>`)
	inlineScript = regexp.MustCompile(`(?s)<script>(.*?)</script>`)
)

// fitPage keeps asynqmon's page to this host, and allows its inline scripts by their hashes.
func (m *Monitor) fitPage(c *fiber.Ctx, page string) error {
	scripts := []string{"'self'"}
	for _, script := range inlineScript.FindAllStringSubmatch(page, -1) {
		sum := sha256.Sum256([]byte(script[1]))
		scripts = append(scripts, "'sha256-"+base64.StdEncoding.EncodeToString(sum[:])+"'")
	}
	c.Set(fiber.HeaderContentSecurityPolicy, "default-src 'none'; script-src "+strings.Join(scripts, " ")+
		"; style-src 'unsafe-inline'; img-src 'self' data:; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'")
	own := `<script type="module" src="` + m.dashboard + `/assets/queues.js"></script></head>`
	return c.SendString(strings.Replace(unwantedLink.ReplaceAllString(page, ""), "</head>", own, 1))
}
