package sso

import (
	"fmt"
	"net/mail"
	"slices"
	"strings"

	"doorstep/models"
)

// Lists say who gets each role. An entry with an @ is an address, and any other a group.
type Lists struct{ Admins, Support []string }

// ParseList reads a comma list of addresses and groups. A group's name can hold spaces.
func ParseList(text string) (entries []string, err error) {
	for entry := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || r == '\n' }) {
		entry = strings.TrimSpace(entry)
		if isAddress(entry) {
			if parsed, err := mail.ParseAddress(entry); err != nil || parsed.Address != entry || strings.HasPrefix(entry, "*@") {
				return nil, fmt.Errorf("must be a comma list of whole addresses and groups; %q is not one address", entry)
			}
			entry = foldAddress(entry)
		}
		if entry != "" {
			entries = append(entries, entry)
		}
	}
	if entries == nil {
		return nil, fmt.Errorf("must be a comma list of addresses and groups; %q has none", text)
	}
	return entries, nil
}

// Role returns the highest role that any of the entries gives, or "".
func (l Lists) Role(entries []string) models.Role {
	given := func(entry string) bool { return slices.Contains(entries, entry) }
	switch {
	case slices.ContainsFunc(l.Admins, given):
		return models.RoleAdmin
	case slices.ContainsFunc(l.Support, given):
		return models.RoleSupport
	}
	return ""
}

// Matching returns the entries of either list that take the person.
func (l Lists) Matching(person Person) []string {
	return slices.DeleteFunc(l.entries(), func(entry string) bool {
		if isAddress(entry) {
			return !person.Verified || foldAddress(person.Address) != entry
		}
		return !slices.Contains(person.Groups, entry)
	})
}

func (l Lists) entries() []string { return slices.Concat(l.Admins, l.Support) }

func (l Lists) haveGroups() bool {
	return slices.ContainsFunc(l.entries(), func(entry string) bool { return !isAddress(entry) })
}

func isAddress(entry string) bool { return strings.Contains(entry, "@") }

// foldAddress lowers ASCII letters only. Unicode's rules would make one address of two, as of K and the Kelvin sign.
func foldAddress(address string) string {
	return strings.Map(func(r rune) rune {
		if r >= 'A' && r <= 'Z' {
			return r - 'A' + 'a'
		}
		return r
	}, address)
}
