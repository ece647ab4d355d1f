package ui

import (
	"strings"

	"doorstep/models"
)

// pageWords replaces those phrases of the API's errors that mean nothing on a page.
var pageWords = strings.NewReplacer(
	"set its status to active", "turn it on",
	" (max_endpoints)", "",
	"a key of the role", "the role",
	"the networks in DOORSTEP_ALLOW_NETWORKS", "the networks that the operator allows",
	"after until, which is now by default", "after the end of the period",
	"from 0 to 2592000", "from 0 s to 30 days",
	"holds the mask", "holds "+models.Mask,
)

// Reason says why a request was refused, in a page's words.
func Reason(refusal *models.Error) string { return Sentence(pageWords.Replace(refusal.Detail)) }

// Reason says why the form was refused, calling the field at fault by its label.
// A form learns its labels when it is rendered.
func (f *Form) Reason() string {
	for name, label := range f.labels {
		if f.isAtFault(name) {
			return f.reasonAbout(name, "“"+strings.TrimSuffix(label, " (optional)")+"”")
		}
	}
	return Reason(f.Refusal)
}

// fault returns what is wrong with a field, to be shown beside it.
func (f *Form) fault(field Field) string {
	if !f.isAtFault(field.Name) {
		return ""
	}
	return f.reasonAbout(field.Name, "this")
}

// isAtFault reports whether the refusal is about a field, or about a part of it such as headers.Authorization.
func (f *Form) isAtFault(name string) bool {
	if f.Refusal == nil {
		return false
	}
	part, ok := strings.CutPrefix(f.Refusal.Field, name)
	return ok && (part == "" || part[0] == '.' || part[0] == '[')
}

// reasonAbout puts a subject in place of the API's name for the field at fault.
func (f *Form) reasonAbout(name, subject string) string {
	rest, ok := strings.CutPrefix(f.Refusal.Detail, f.Refusal.Field+" ")
	if !ok {
		return Reason(f.Refusal)
	}
	if part := strings.Trim(f.Refusal.Field[len(name):], `.[]"`); part != "" {
		subject = part // it says more than its field does
	}
	return Sentence(subject + " " + pageWords.Replace(rest))
}

func (f *Form) noteLabel(field Field) {
	if f.labels == nil {
		f.labels = map[string]string{}
	}
	f.labels[field.Name] = field.Label
}
