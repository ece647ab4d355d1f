package cli

import (
	"fmt"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/spf13/pflag"

	"doorstep/sdk/doorstep"
)

// authFlags are an endpoint's oauth2 and tls.
type authFlags struct {
	oauth2 doorstep.OAuth2
	// files has the path of each part.
	files doorstep.TLS
}

func (a *authFlags) add(flags *pflag.FlagSet) {
	flags.StringVar(&a.oauth2.TokenURL, "oauth2-token-url", "", "where to fetch OAuth2 tokens, by the client-credentials grant")
	flags.StringVar(&a.oauth2.ClientID, "oauth2-client-id", "", "the client's id there")
	flags.StringVar(&a.oauth2.ClientSecret, "oauth2-client-secret", "", "the client's secret")
	flags.StringArrayVar(&a.oauth2.Scopes, "oauth2-scope", nil, "a scope to ask for; repeatable")
	flags.StringVar(&a.oauth2.Audience, "oauth2-audience", "", "the audience to ask for")
	flags.StringVar(&a.files.Certificate, "tls-certificate", "", "a PEM `file` with a client certificate")
	flags.StringVar(&a.files.Key, "tls-key", "", "a PEM `file` with its private key")
	flags.StringVar(&a.files.CA, "tls-ca", "", "a PEM `file` with the authorities to trust, in place of the public ones")
}

func (a *authFlags) apply(endpoint *doorstep.NewEndpoint) error {
	if o := a.oauth2; o.TokenURL+o.ClientID+o.ClientSecret+o.Audience != "" || len(o.Scopes) > 0 {
		endpoint.OAuth2 = &o
	}
	if a.files == (doorstep.TLS{}) {
		return nil
	}
	settings := a.files
	for _, part := range []*string{&settings.Certificate, &settings.Key, &settings.CA} {
		if *part == "" {
			continue
		}
		text, err := readPEMFile(*part)
		if err != nil {
			return err
		}
		*part = text
	}
	endpoint.TLS = &settings
	return nil
}

func readPEMFile(path string) (string, error) {
	if strings.Contains(path, "-----BEGIN") { // the error of a missing file would print it
		return "", Usagef("--tls-certificate, --tls-key and --tls-ca take a file's path, not its text")
	}
	text, err := os.ReadFile(path) //nolint:gosec // The user names it.
	if err != nil {
		return "", fmt.Errorf("read a PEM file: %w", err)
	}
	if len(text) == 0 || !utf8.Valid(text) {
		return "", fmt.Errorf("%s is empty or is not PEM; openssl converts DER and PKCS #12", path)
	}
	return string(text), nil
}
