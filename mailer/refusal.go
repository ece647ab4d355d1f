package mailer

import (
	"errors"
	"net/textproto"
	"regexp"
	"slices"
	"strings"
)

// ErrNoSuchAddress means that the mail server has refused a recipient for good.
var ErrNoSuchAddress = errors.New("the mail server knows no such address")

var (
	// Many servers give an enhanced status code (RFC 3463) without announcing that they will.
	enhancedCode = regexp.MustCompile(`^#?([245]\.\d{1,3}\.\d{1,3})\b`)
	// These say that the recipient's mailbox or domain does not exist. 5.1.7 and 5.1.8 are about the sender's.
	noSuchAddressCodes = []string{"5.1.1", "5.1.2", "5.1.3", "5.1.6", "5.1.10"}
	noSuchAddressWords = regexp.MustCompile(
		`(no such|unknown) (local )?(user|mailbox|recipient)|(user|mailbox|recipient) (unknown|not found|does not exist)`)
)

// meansNoSuchAddress reports whether an answer to RCPT says that the recipient does not exist. Servers also
// refuse the sender, or to relay, only then; an operator can mend that, so any doubt means a retry.
func meansNoSuchAddress(err error, from, to string) bool {
	refusal, ok := errors.AsType[*textproto.Error](err)
	if !ok || refusal.Code < 500 {
		return false
	}
	bare := func(address string) string { return strings.ToLower(strings.Trim(address, "<>")) }
	text := strings.ReplaceAll(strings.ToLower(refusal.Msg), bare(to), "")
	if strings.Contains(text, "sender") || strings.Contains(text, bare(from)) {
		return false
	}
	// A code that ends in 0 says only "other".
	if match := enhancedCode.FindStringSubmatch(text); match != nil && !strings.HasSuffix(match[1], ".0") {
		return slices.Contains(noSuchAddressCodes, match[1])
	}
	return slices.Contains([]int{550, 551, 553}, refusal.Code) && noSuchAddressWords.MatchString(text)
}
