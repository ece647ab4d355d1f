package mailer

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/wneessen/go-mail/smtp"
)

var (
	errNoSTARTTLS  = errors.New("the server offers no STARTTLS, and a password goes to another machine only over TLS")
	errSTARTTLS    = errors.New("STARTTLS failed")
	errNoMechanism = errors.New("the server offers no way to log in that Doorstep knows")
	errLogin       = errors.New("the login failed")
)

// An smtpSession is a connection that is ready for a message.
type smtpSession struct {
	conn   net.Conn
	client *smtp.Client
	// verify says that the server must prove its name over TLS.
	verify bool
	// protection says, in words, how the connection is secured.
	protection string
}

// open connects, starts TLS and logs in. ctx bounds only that; the timeout also bounds the session's use.
func (m *Mailer) open(ctx context.Context, timeout time.Duration) (*smtpSession, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	deadline := time.Now().Add(timeout)
	session, err := m.connect(ctx, deadline, true)
	if errors.Is(err, errSTARTTLS) && !session.verify {
		// This server would have got the mail had it offered no TLS, so a broken offer must not keep it back.
		session, err = m.connect(ctx, deadline, false)
	}
	return session, err
}

// connect makes one try at a session. After an error the session is closed.
func (m *Mailer) connect(ctx context.Context, deadline time.Time, trySTARTTLS bool) (*smtpSession, error) {
	conn, err := m.dial(ctx, "tcp", m.address())
	if err != nil {
		return nil, fmt.Errorf("connect to the mail server: %w", err)
	}
	s := &smtpSession{conn: conn, protection: "without TLS"}
	s.verify = !m.isOnThisMachine(conn) && (m.login != nil || m.implicitTLS)
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	err = conn.SetDeadline(deadline)
	if err == nil {
		err = m.greet(s, trySTARTTLS)
	}
	if err == nil && m.login != nil {
		err = m.logIn(s.client)
	}
	if err != nil {
		_ = conn.Close()
		if ctx.Err() != nil {
			return s, fmt.Errorf("wait for the mail server: %w", ctx.Err())
		}
	}
	return s, err
}

// isOnThisMachine goes by the name as well as the address, so that no answer from DNS can waive a certificate.
func (m *Mailer) isOnThisMachine(conn net.Conn) bool {
	named := strings.EqualFold(strings.TrimSuffix(m.host, "."), "localhost") || net.ParseIP(m.host).IsLoopback()
	peer, ok := conn.RemoteAddr().(*net.TCPAddr)
	return named && ok && peer.IP.IsLoopback()
}

// greet says hello, and secures the connection as well as the server allows.
func (m *Mailer) greet(s *smtpSession, trySTARTTLS bool) (err error) {
	//nolint:gosec // Verifying is waived only where no TLS at all would do as well.
	config := &tls.Config{ServerName: m.host, RootCAs: m.roots, InsecureSkipVerify: !s.verify}
	conn := s.conn
	if m.implicitTLS {
		conn = tls.Client(conn, config)
	}
	if s.client, err = smtp.NewClient(conn, m.host); err != nil {
		return fmt.Errorf("read the mail server's greeting: %w", err)
	}
	name, _ := os.Hostname() // it is only a courtesy
	if err := s.client.Hello(cmp.Or(name, "localhost")); err != nil {
		return fmt.Errorf("greet the mail server: %w", err)
	}
	if !m.implicitTLS {
		offered, _ := s.client.Extension("STARTTLS")
		if !offered && s.verify {
			return errNoSTARTTLS
		}
		if !offered || !trySTARTTLS {
			return nil
		}
		if err := s.client.StartTLS(config); err != nil {
			return fmt.Errorf("%w: %w", errSTARTTLS, err)
		}
	}
	s.protection = "over TLS, without checking its certificate"
	if s.verify {
		s.protection = "over TLS, with its certificate verified"
	}
	return nil
}

// logIn is for a server that is verified or on this machine, so the simplest mechanisms are safe and come first.
func (m *Mailer) logIn(client *smtp.Client) error {
	user := m.login.Username()
	password, _ := m.login.Password()
	mechanisms := []struct {
		name string
		auth smtp.Auth
	}{
		{"PLAIN", smtp.PlainAuth("", user, password, m.host, true)},
		{"LOGIN", smtp.LoginAuth(user, password, m.host, true)},
		{"SCRAM-SHA-256", smtp.ScramSHA256Auth(user, password)},
		{"SCRAM-SHA-1", smtp.ScramSHA1Auth(user, password)},
		{"CRAM-MD5", smtp.CRAMMD5Auth(user, password)},
		{"NTLM", smtp.NTLMAuth(user, password, "")},
	}
	_, list := client.Extension("AUTH")
	offered := strings.Fields(strings.ToUpper(list))
	for _, mechanism := range mechanisms {
		if !slices.Contains(offered, mechanism.name) {
			continue
		}
		if err := client.Auth(mechanism.auth); err != nil {
			return fmt.Errorf("%w: %w", errLogin, err)
		}
		return nil
	}
	return fmt.Errorf("%w: it offers %q", errNoMechanism, offered)
}

// close ends the session. Whether the server says goodbye changes nothing.
func (s *smtpSession) close() {
	_ = s.client.Quit()
	_ = s.conn.Close()
}
