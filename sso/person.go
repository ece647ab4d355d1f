package sso

import (
	"cmp"
	"fmt"

	"doorstep/models"
)

// A Person is who the provider says has signed in.
type Person struct {
	// Subject is the provider's id of the person, which does not change.
	Subject  string
	Address  string
	Verified bool
	Username string
	Groups   []string
}

// Actor names the person for the audit log.
func (p Person) Actor() models.Actor {
	name := cmp.Or(p.Address, p.Username, p.Subject)
	if !p.Verified && name != p.Subject { // the person may have chosen it
		name = fmt.Sprintf("%.240s (unverified)", name)
	}
	return models.Actor{Kind: models.ActorPerson, ID: storable(p.Subject), Name: storable(name)}
}

// storable cuts a claim to 255 characters, which is the most that a subject may have.
func storable(claim string) string { return fmt.Sprintf("%.255s", models.Readable(claim)) }

// claims are what an ID token or the UserInfo endpoint says of a person.
type claims struct {
	Subject  string `json:"sub"`
	Email    string `json:"email"`
	Username string `json:"preferred_username"`
	// Some providers send true as a string, and a single group without a list.
	EmailVerified any `json:"email_verified"`
	Groups        any `json:"groups"`
}

// fillFrom adds what the claims leave out. An address only comes together with the word on whether it is verified.
func (c *claims) fillFrom(more claims) {
	if c.EmailVerified == nil && more.Email != "" {
		c.Email = more.Email
		c.EmailVerified = more.EmailVerified
	}
	if c.Groups == nil {
		c.Groups = more.Groups
	}
	c.Username = cmp.Or(c.Username, more.Username)
}

func (c *claims) person() Person {
	person := Person{Subject: c.Subject, Address: c.Email, Username: c.Username}
	person.Verified = c.Email != "" && (c.EmailVerified == true || c.EmailVerified == "true")
	groups, isList := c.Groups.([]any)
	if !isList {
		groups = []any{c.Groups}
	}
	for _, group := range groups {
		if name, ok := group.(string); ok {
			person.Groups = append(person.Groups, name)
		}
	}
	return person
}
