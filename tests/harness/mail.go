package harness

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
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
	// Encrypted says whether it came over TLS.
	Encrypted bool
}

// MailServer is an SMTP server on loopback that records what it gets.
type MailServer struct {
	// URL is the value for DOORSTEP_SMTP_URL.
	URL string

	t testing.TB

	options MailOptions

	mu       sync.Mutex
	down     bool
	refused  int
	logins   int
	refusals map[string]string
	mails    []Mail
}

// MailOptions are the ways in which mail servers differ. By default one has no TLS and asks for a PLAIN login.
type MailOptions struct {
	// Certificate is offered with STARTTLS or, with ImplicitTLS, from the first byte.
	Certificate *Certificate
	ImplicitTLS bool
	// BrokenTLS offers STARTTLS and fails its handshake.
	BrokenTLS bool
	// OnlyLOGIN offers the mechanism LOGIN in place of PLAIN, and NoLogin takes mail from anyone.
	OnlyLOGIN, NoLogin bool
}

// NewMailServer starts a mail server.
func NewMailServer(t testing.TB) *MailServer {
	t.Helper()
	return NewMailServerWith(t, MailOptions{})
}

// NewMailServerWith starts a mail server of another kind.
func NewMailServerWith(t testing.TB, options MailOptions) *MailServer {
	t.Helper()
	listener, err := listen(FreeAddr())
	require.NoError(t, err)
	m := &MailServer{t: t, options: options, refusals: map[string]string{}}
	server := smtp.NewServer(smtp.BackendFunc(m.newSession))
	server.AllowInsecureAuth = true
	server.ErrorLog = log.New(io.Discard, "", 0) // a client that refuses the certificate is no fault
	address := url.URL{Scheme: "smtp", Host: listener.Addr().String()}
	if !options.NoLogin {
		address.User = url.UserPassword(mailUser, mailPassword)
	}
	switch {
	case options.ImplicitTLS:
		address.Scheme = "smtps"
		listener = tls.NewListener(listener, options.Certificate.serverConfig())
	case options.BrokenTLS:
		server.TLSConfig = &tls.Config{}
	case options.Certificate != nil:
		server.TLSConfig = options.Certificate.serverConfig()
	}
	m.URL = address.String()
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

// Logins returns how often a client sent a password, right or wrong.
func (m *MailServer) Logins() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.logins
}

// RefuseRecipient has the server answer an address's RCPT with 550 and a text. With "", it takes the address again.
func (m *MailServer) RefuseRecipient(address, text string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.refusals[address] = text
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

func (m *MailServer) newSession(conn *smtp.Conn) (smtp.Session, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.down {
		m.refused++
		return nil, &smtp.SMTPError{Code: 421, Message: "down for maintenance"}
	}
	return &mailSession{server: m, conn: conn, loggedIn: m.options.NoLogin}, nil
}

type mailSession struct {
	server   *MailServer
	conn     *smtp.Conn
	loggedIn bool
	mail     Mail
}

func (s *mailSession) Reset()        { s.mail = Mail{} }
func (s *mailSession) Logout() error { return nil }

func (s *mailSession) AuthMechanisms() []string {
	if s.server.options.OnlyLOGIN {
		return []string{sasl.Login}
	}
	return []string{sasl.Plain}
}

func (s *mailSession) Auth(mechanism string) (sasl.Server, error) {
	if !slices.Contains(s.AuthMechanisms(), mechanism) {
		return nil, smtp.ErrAuthUnknownMechanism
	}
	if mechanism == sasl.Login {
		return &loginExchange{logIn: s.logIn}, nil
	}
	return sasl.NewPlainServer(func(_, user, password string) error { return s.logIn(user, password) }), nil
}

func (s *mailSession) logIn(user, password string) error {
	s.server.mu.Lock()
	defer s.server.mu.Unlock()
	s.server.logins++
	if s.loggedIn = user == mailUser && password == mailPassword; !s.loggedIn {
		return smtp.ErrAuthFailed
	}
	return nil
}

// loginExchange is the server's side of LOGIN, which go-sasl lacks.
type loginExchange struct {
	logIn func(user, password string) error
	user  []byte
}

func (e *loginExchange) Next(response []byte) (challenge []byte, done bool, err error) {
	switch {
	case response == nil:
		return []byte("Username:"), false, nil
	case e.user == nil:
		e.user = response
		return []byte("Password:"), false, nil
	default:
		return nil, true, e.logIn(string(e.user), string(response))
	}
}

func (s *mailSession) Mail(from string, _ *smtp.MailOptions) error {
	if !s.loggedIn {
		return smtp.ErrAuthRequired
	}
	s.mail.From = from
	_, s.mail.Encrypted = s.conn.TLSConnectionState()
	return nil
}

func (s *mailSession) Rcpt(to string, _ *smtp.RcptOptions) error {
	s.server.mu.Lock()
	defer s.server.mu.Unlock()
	if text := s.server.refusals[to]; text != "" {
		return &smtp.SMTPError{Code: 550, EnhancedCode: smtp.NoEnhancedCode, Message: text}
	}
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
