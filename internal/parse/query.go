package parse

import (
	"encoding"
	"errors"
	"fmt"
	"iter"
	"maps"
	"math"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// A ParameterError says what is wrong with a parameter of a query.
type ParameterError struct {
	Name string
	Err  error
}

func (e *ParameterError) Error() string { return e.Name + " " + e.Err.Error() }

// Values collects a request's parameters. url.ParseQuery would leave out one that holds a ; or a stray %.
func Values(pairs iter.Seq2[[]byte, []byte]) url.Values {
	values := url.Values{}
	for name, value := range pairs {
		values.Add(string(name), string(value))
	}
	return values
}

// Query sets the fields of the struct at target that have a query tag, by the tags that also document them: enum,
// minimum, maximum and maxItems. It refuses a parameter that is unknown or empty, or repeated if its field is no slice.
func Query(values url.Values, target any) *ParameterError {
	if len(values) == 0 {
		return nil
	}
	structure := reflect.ValueOf(target).Elem()
	var names []string
	fields := map[string]reflect.StructField{}
	for _, field := range reflect.VisibleFields(structure.Type()) {
		if name, _, _ := strings.Cut(field.Tag.Get("query"), ","); name != "" {
			names = append(names, name)
			fields[name] = field
		}
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		field, known := fields[name]
		if !known {
			return &ParameterError{strings.Trim(fmt.Sprintf("%.80q", name), `"`), unknownParameter(name, names)}
		}
		if err := setField(structure.FieldByIndex(field.Index), field.Tag, values[name]); err != nil {
			return &ParameterError{name, err}
		}
	}
	return nil
}

func unknownParameter(name string, known []string) error {
	switch len(known) {
	case 0:
		return errors.New("is not a known parameter; there are none here")
	case 1:
		return fmt.Errorf("is not a known parameter; the only one is %s", known[0])
	}
	return fmt.Errorf("is not a known parameter; the nearest is %s", Nearest(name, known))
}

func setField(field reflect.Value, tag reflect.StructTag, texts []string) error {
	if field.Kind() != reflect.Slice {
		if len(texts) > 1 {
			return errors.New("is given more than once, and takes one value")
		}
		return setValue(field, tag, texts[0])
	}
	if limit := numberTag(tag, "maxItems", math.MaxInt); len(texts) > limit {
		return fmt.Errorf("is given more than the limit of %d times", limit)
	}
	field.Set(reflect.MakeSlice(field.Type(), len(texts), len(texts)))
	for i, text := range texts {
		if err := setValue(field.Index(i), tag, text); err != nil {
			return err
		}
	}
	return nil
}

func setValue(value reflect.Value, tag reflect.StructTag, text string) (err error) {
	if text = strings.Trim(text, " \t\r\n"); text == "" {
		return errors.New("is empty; give it a value or leave it out")
	}
	if choices := tag.Get("enum"); choices != "" {
		if text, err = Choice(text, strings.Split(choices, ",")...); err != nil {
			return err
		}
	}
	switch target := value.Addr().Interface().(type) {
	case encoding.TextUnmarshaler:
		return target.UnmarshalText([]byte(text))
	case *int:
		*target, err = Int(text, numberTag(tag, "minimum", 0), numberTag(tag, "maximum", math.MaxInt))
		return err
	}
	value.SetString(text)
	return nil
}

func numberTag(tag reflect.StructTag, name string, fallback int) int {
	n, err := strconv.Atoi(tag.Get(name))
	if err != nil {
		return fallback
	}
	return n
}

// Int reads a whole number from low to high.
func Int(text string, low, high int) (int, error) {
	n, err := strconv.Atoi(text)
	switch {
	case err == nil && n >= low && n <= high:
		return n, nil
	case high == math.MaxInt:
		return 0, fmt.Errorf("must be a whole number from %d up, not %.40q", low, text)
	}
	return 0, fmt.Errorf("must be a whole number from %d to %d, not %.40q", low, high, text)
}
