package expression

import (
	"bytes"
	"encoding/base64"
	"encoding/json/jsontext"
	"fmt"
	"maps"
	"math"
	"slices"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
)

// encode writes a value as JSON, of at most limit bytes. A map that the expression made has its keys sorted.
func encode(value ref.Val, limit int) ([]byte, error) {
	var text bytes.Buffer
	w := writer{limit: limit, Encoder: jsontext.NewEncoder(&text,
		jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true), jsontext.PreserveRawStrings(true))}
	if err := w.write(value); err != nil {
		return nil, err
	}
	body := bytes.TrimSuffix(text.Bytes(), []byte("\n"))
	if len(body) > limit {
		return nil, w.tooLong()
	}
	return body, nil
}

type writer struct {
	*jsontext.Encoder
	limit int
}

func (w writer) tooLong() error {
	return fmt.Errorf("its value is longer than the limit of %d bytes for this event", w.limit)
}

func (w writer) write(value ref.Val) error {
	if w.OutputOffset() > int64(w.limit) {
		return w.tooLong()
	}
	switch value := value.(type) {
	case fromJSON:
		return w.WriteValue(value.source())
	case types.Null:
		return w.WriteToken(jsontext.Null)
	case types.Bool:
		return w.WriteToken(jsontext.Bool(bool(value)))
	case types.Int:
		return w.WriteToken(jsontext.Int(int64(value)))
	case types.Uint:
		return w.WriteToken(jsontext.Uint(uint64(value)))
	case types.Double:
		if math.IsNaN(float64(value)) || math.IsInf(float64(value), 0) {
			return fmt.Errorf("JSON has no form for the number %v", float64(value))
		}
		return w.WriteToken(jsontext.Float(float64(value)))
	case types.String:
		return w.writeText(string(value))
	case types.Bytes:
		return w.writeText(base64.StdEncoding.EncodeToString(value))
	case types.Timestamp, types.Duration:
		return w.write(value.ConvertToType(types.StringType))
	case *types.Optional:
		if !value.HasValue() {
			return w.WriteToken(jsontext.Null)
		}
		return w.write(value.GetValue())
	case traits.Lister:
		return w.writeAll(jsontext.BeginArray, items(value), jsontext.EndArray)
	case traits.Mapper:
		return w.writeMap(value)
	}
	return fmt.Errorf("JSON has no form for a value of the type %s", value.Type().TypeName())
}

func (w writer) writeText(text string) error {
	if len(text) > w.limit {
		return w.tooLong()
	}
	return w.WriteToken(jsontext.String(text))
}

func (w writer) writeMap(value traits.Mapper) error {
	members := map[types.String]ref.Val{}
	for key := range items(value) {
		name, ok := key.ConvertToType(types.StringType).(types.String)
		if !ok {
			return fmt.Errorf("JSON has no form for a key of the type %s", key.Type().TypeName())
		}
		if members[name] != nil {
			return fmt.Errorf("a map has the key %.80q twice", string(name))
		}
		members[name] = value.Get(key)
	}
	var pairs []ref.Val
	for _, name := range slices.Sorted(maps.Keys(members)) {
		pairs = append(pairs, name, members[name])
	}
	return w.writeAll(jsontext.BeginObject, slices.Values(pairs), jsontext.EndObject)
}

func (w writer) writeAll(begin jsontext.Token, values func(func(ref.Val) bool), end jsontext.Token) error {
	if err := w.WriteToken(begin); err != nil {
		return err
	}
	for value := range values {
		if err := w.write(value); err != nil {
			return err
		}
	}
	return w.WriteToken(end)
}
