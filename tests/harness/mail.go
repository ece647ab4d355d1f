package harness

import (
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/mail"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"
	"github.com/stretchr/testify/require"
)

// The only login that a MailServer accepts. The password needs escaping in a URL.
const (
	mailUser     = "postmaster"
	mailPassword = "p@ss"
)

// Mail is a message as the mail server got it.
type Mail struct {
	From       string
	Recipients []string
	Header     mail.Header
	Subject    string
	Text, HTML string
}

// MailServer is an SMTP server on loopback that asks for a login and records what it gets.
type MailServer struct {
	// URL is the value for DOORSTEP_SMTP_URL.
	URL string

	t testing.TB

	mu      sync.Mutex
	down    bool
	refused int
	mails   []Mail
}

// NewMailServer starts a mail server.
func NewMailServer(t testing.TB) *MailServer {
	t.Helper()
	listener, err := listen(FreeAddr())
	require.NoError(t, err)
	m := &MailServer{t: t, URL: fmt.Sprintf("smtp://%s@%s", url.UserPassword(mailUser, mailPassword), listener.Addr())}
	server := smtp.NewServer(smtp.BackendFunc(m.newSession))
	server.AllowInsecureAuth = true
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _ = server.Close() })
	return m
}

// SetDown makes the server turn every client away, or take mail again.
func (m *MailServer) SetDown(down bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.down = down
}

// Refused returns how often a client was turned away.
func (m *MailServer) Refused() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.refused
}

// Mails returns what has arrived, in order.
func (m *MailServer) Mails() []Mail {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.mails)
}

// Wait waits for n mails or more, and returns all that have arrived.
func (m *MailServer) Wait(n int) []Mail {
	m.t.Helper()
	Eventually(m.t, fmt.Sprintf("%d mails", n), func() bool { return len(m.Mails()) >= n })
	return m.Mails()
}

func (m *MailServer) newSession(*smtp.Conn) (smtp.Session, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.down {
		m.refused++
		return nil, &smtp.SMTPError{Code: 421, Message: "down for maintenance"}
	}
	return &mailSession{server: m}, nil
}

type mailSession struct {
	server   *MailServer
	loggedIn bool
	mail     Mail
}

func (s *mailSession) AuthMechanisms() []string { return []string{sasl.Plain} }
func (s *mailSession) Reset()                   { s.mail = Mail{} }
func (s *mailSession) Logout() error            { return nil }

func (s *mailSession) Auth(string) (sasl.Server, error) {
	return sasl.NewPlainServer(func(_, user, password string) error {
		if s.loggedIn = user == mailUser && password == mailPassword; !s.loggedIn {
			return smtp.ErrAuthFailed
		}
		return nil
	}), nil
}

func (s *mailSession) Mail(from string, _ *smtp.MailOptions) error {
	if !s.loggedIn {
		return smtp.ErrAuthRequired
	}
	s.mail.From = from
	return nil
}

func (s *mailSession) Rcpt(to string, _ *smtp.RcptOptions) error {
	s.mail.Recipients = append(s.mail.Recipients, to)
	return nil
}

func (s *mailSession) Data(r io.Reader) error {
	if err := s.mail.parse(r); err != nil {
		return err
	}
	s.server.mu.Lock()
	defer s.server.mu.Unlock()
	s.server.mails = append(s.server.mails, s.mail)
	return nil
}

// parse reads a message that has a text and an HTML alternative.
func (m *Mail) parse(r io.Reader) error {
	message, err := mail.ReadMessage(r)
	if err != nil {
		return err
	}
	m.Header = message.Header
	if m.Subject, err = new(mime.WordDecoder).DecodeHeader(m.Header.Get("Subject")); err != nil {
		return err
	}
	_, parameters, err := mime.ParseMediaType(m.Header.Get("Content-Type"))
	if err != nil {
		return err
	}
	parts := multipart.NewReader(message.Body, parameters["boundary"])
	for {
		part, err := parts.NextPart()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		content, err := io.ReadAll(part)
		if err != nil {
			return err
		}
		if strings.HasPrefix(part.Header.Get("Content-Type"), "text/html") {
			m.HTML = string(content)
		} else {
			m.Text = string(content)
		}
	}
}
