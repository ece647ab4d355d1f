package dashboard

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/oapi-codegen/nullable"

	"doorstep/dashboard/ui"
	"doorstep/models"
	"doorstep/ops"
	"doorstep/sdk/webhook"
)

// spaceSeparator stands for one that could not be seen in its field.
const spaceSeparator = "space"

var defaultSample = models.Sample{ //nolint:gosec // It is no one's secret.
	Type: "invoice.paid", Data: `{"total":42}`, Secret: "whsec_c2FtcGxlLXNlY3JldC1mb3ItYS1wcmV2aWV3",
}

// A formatForm edits a format, or creates one if it has no name.
type formatForm struct {
	*models.Format
	path string
	// request is what it makes of the sample, if all that was sent is right.
	request string
}

func (v *visit) formats() error {
	formats, err := v.Service.AllFormats(v, v.caller)
	if err != nil {
		return err
	}
	return v.render(formatsPage(v, formats))
}

// storedFormat returns the format in the path or, for a new one, a nameless copy of the one to start from.
func (v *visit) storedFormat() (*models.Format, error) {
	if name := v.http.Params("format"); name != "" {
		return v.Service.Format(v, v.caller, name)
	}
	from, err := v.Service.Format(v, v.caller, cmp.Or(v.form.Get("from"), models.PlainFormat))
	if err != nil {
		return nil, err
	}
	return &models.Format{FormatSpec: from.FormatSpec}, nil
}

func (v *visit) editFormat() (err error) {
	f := formatForm{path: v.path("new-format")}
	if f.Format, err = v.storedFormat(); err != nil {
		return err
	}
	if v.form.Editing = f.Name != ""; v.form.Editing {
		f.path = v.path("formats", f.Name)
	}
	if v.form.Refusal == nil {
		spec, err := v.editedSpec(f.FormatSpec)
		if err == nil {
			f.request, err = v.Service.PreviewFormat(v, v.caller, spec, v.sample())
		}
		if err != nil {
			return err
		}
	}
	return v.render(formatPage(v, f))
}

func (v *visit) sample() models.Sample {
	return models.Sample{
		Type:   cmp.Or(v.form.Get("sample.type"), defaultSample.Type),
		Data:   cmp.Or(v.form.Text("sample.data"), defaultSample.Data),
		Secret: cmp.Or(v.form.Values.Get("sample.secret"), defaultSample.Secret),
	}
}

func (v *visit) saveFormat() error {
	if v.form.Get("preview") != "" {
		return v.editFormat()
	}
	stored, err := v.storedFormat()
	if err != nil {
		return err
	}
	spec, err := v.editedSpec(stored.FormatSpec)
	if err != nil {
		return err
	}
	name, what := stored.Name, saved
	if name == "" {
		name, what = v.form.Get("name"), created
		if _, err := v.Service.Format(v, v.caller, name); err == nil {
			return models.Invalid("name", "is taken by another format")
		}
	}
	_, err = v.Service.PutFormat(v, v.caller, name, spec)
	return v.done(err, v.path("formats", name), what)
}

// editedSpec returns a spec with the visitor's edits.
func (v *visit) editedSpec(spec models.FormatSpec) (_ models.FormatSpec, err error) {
	if !v.posted() {
		return spec, nil
	}
	if v.form.Edited("body") {
		spec.Body = models.BodyForm(v.form.Get("body"))
	}
	if v.form.Edited("headers") {
		if spec.Headers, err = v.headers(); err != nil {
			return spec, err
		}
	}
	signature := *cmp.Or(spec.Signature, &webhook.Signature{})
	for name, part := range map[string]*string{"header": &signature.Header, "algorithm": &signature.Algorithm, "key": &signature.Key} {
		if edit := v.form.Edit("signature." + name); edit != nil {
			*part = *edit
		}
	}
	// Space at the ends of these counts, though Edited does not see it.
	for name, part := range map[string]*string{"prefix": &signature.Prefix, "each": &signature.Each} {
		if name = "signature." + name; v.form.Edited(name) || v.form.Get(name) == strings.TrimSpace(*part) {
			*part = v.form.Values.Get(name)
		}
	}
	if v.form.Edited("signature.content") {
		signature.Content = v.form.Text("signature.content")
	}
	if v.form.Edited("signature.separator") {
		signature.Separator = strings.Replace(v.form.Values.Get("signature.separator"), spaceSeparator, " ", 1)
	}
	spec.Signature = &signature
	if signature.Header == "" {
		spec.Signature = nil
	}
	return spec, nil
}

func (v *visit) deleteFormat() error {
	return v.done(v.Service.DeleteFormat(v, v.caller, v.http.Params("format")), v.path("formats"), deleted)
}

func (f formatForm) headerLines() string {
	var lines strings.Builder
	for _, name := range slices.Sorted(maps.Keys(f.Headers)) {
		lines.WriteString(name + ": " + f.Headers[name] + "\n")
	}
	return lines.String()
}

func separatorWords(separator string) string {
	if separator == " " {
		return "a space"
	}
	return "“" + separator + "”"
}

func separatorText(separator string) string {
	if separator == " " {
		return spaceSeparator
	}
	return separator
}

// formatOptions are the choices of a field that names a format, or none for a visitor who may not list them.
func (v *visit) formatOptions(follows string) (options []ui.Option, err error) {
	if !v.may(ops.Administer) {
		return nil, nil
	}
	formats, err := v.Service.AllFormats(v, v.caller)
	options = []ui.Option{{Label: follows}}
	for _, format := range formats {
		options = append(options, ui.Option{Value: format.Name, Label: format.Name})
	}
	return options, err
}

// formatChange reads a field that names a format, if it was edited.
func (v *visit) formatChange() nullable.Nullable[string] {
	switch name := v.form.Edit("format"); {
	case name == nil:
		return nil
	case *name == "":
		return nullable.NewNullNullable[string]()
	default:
		return nullable.NewNullableWithValue(*name)
	}
}
