package expression

import (
	"bytes"
	"encoding/json/jsontext"
	"iter"
	"strconv"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
)

// A node is a part of an event's data. It is read when an expression asks for it, one level at a time.
type node struct {
	raw  jsontext.Value
	read ref.Val
}

// fromJSON is a list or a map that still has its text, which a transform's body takes as it is.
type fromJSON interface{ source() []byte }

type jsonList struct {
	traits.Lister
	raw []byte
}

type jsonMap struct {
	traits.Mapper
	raw   []byte
	names []string
}

func (l *jsonList) source() []byte { return l.raw }
func (m *jsonMap) source() []byte  { return m.raw }

// Iterator keeps the order of the text, so that each attempt gets the same body.
func (m *jsonMap) Iterator() traits.Iterator {
	return types.NewStringList(types.DefaultTypeAdapter, m.names).Iterator()
}

// NativeToValue implements types.Adapter, for the nodes in a jsonList or a jsonMap.
func (m *meter) NativeToValue(value any) ref.Val {
	if part, isNode := value.(*node); isNode {
		return part.value(m)
	}
	return types.DefaultTypeAdapter.NativeToValue(value)
}

func (n *node) value(m *meter) ref.Val {
	if n.read == nil {
		m.charge(valueCost + len(n.raw))
		n.read = decode(bytes.TrimSpace(n.raw), m)
	}
	return n.read
}

func decode(raw jsontext.Value, m *meter) ref.Val {
	switch raw.Kind() { //nolint:exhaustive // What is left of valid JSON is null.
	case 't', 'f':
		return types.Bool(raw.Kind() == 't')
	case '"':
		return types.String(unquote(raw))
	case '0':
		return number(string(raw))
	case '[':
		return &jsonList{Lister: types.NewList(m, parts(raw, m)), raw: raw}
	case '{':
		return decodeMap(raw, m)
	}
	return types.NullValue
}

func decodeMap(raw jsontext.Value, m *meter) ref.Val {
	pairs := parts(raw, m)
	members := make(map[string]*node, len(pairs)/2)
	names := make([]string, 0, len(pairs)/2)
	for i := 0; i+1 < len(pairs); i += 2 {
		name := unquote(pairs[i].raw)
		if members[name] == nil {
			names = append(names, name)
		}
		members[name] = pairs[i+1] // of a name that is there twice, the last counts
	}
	return &jsonMap{Mapper: types.NewMap(m, members), raw: raw, names: names}
}

// parts splits an array into its items, or an object into its names and values.
func parts(raw jsontext.Value, m *meter) (all []*node) {
	m.charge(16 * valueCost) // for the decoder
	decoder := jsontext.NewDecoder(bytes.NewBuffer(raw), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	_, err := decoder.ReadToken()
	for err == nil && decoder.PeekKind() != ']' && decoder.PeekKind() != '}' {
		m.charge(2 * valueCost)
		var part jsontext.Value
		part, err = decoder.ReadValue()
		end := int(decoder.InputOffset())
		all = append(all, &node{raw: raw[end-len(part) : end]})
	}
	return all
}

func unquote(raw []byte) string {
	text, _ := jsontext.AppendUnquote(nil, raw) // half a surrogate pair becomes U+FFFD
	return string(text)
}

func number(text string) ref.Val {
	if whole, err := strconv.ParseInt(text, 10, 64); err == nil {
		return types.Int(whole)
	}
	if whole, err := strconv.ParseUint(text, 10, 64); err == nil {
		return types.Uint(whole)
	}
	fraction, _ := strconv.ParseFloat(text, 64) // past its range it is infinite
	return types.Double(fraction)
}

// items yields a list's items, or a map's keys.
func items(collection traits.Iterable) iter.Seq[ref.Val] {
	return func(yield func(ref.Val) bool) {
		for i := collection.Iterator(); i.HasNext() == types.True; {
			if !yield(i.Next()) {
				return
			}
		}
	}
}
