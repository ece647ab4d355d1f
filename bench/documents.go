package main

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"
)

// These give the documents the sizes of GitHub's webhooks, scaled to a mean of 10 KB, and their compressibility.
const (
	documentCount = 1009 // a prime, so that every organisation gets every size
	recordFields  = 121
)

var documentKilobytes = []int{1, 4, 4, 7, 7, 7, 8, 8, 8, 8, 8, 8, 9, 9, 9, 9, 9, 10, 11, 13, 14, 16, 26, 28}

var words = strings.Fields(`account address amount approval archive attachment balance billing carrier catalogue channel
	charge comment contact contract coupon credit currency customer delivery deposit discount dispute document estimate
	export feature history invoice item journal label ledger licence location mandate member message method note order
	owner parcel payment payout period permission plan price product profile quote reason receipt refund region
	reminder report reserve review schedule session shipment source statement status subscription summary supplier
	tax team terms ticket total transfer usage vendor voucher wallet warehouse`)

// generateDocuments returns the same JSON objects on every run.
func generateDocuments() [][]byte {
	random := rand.New(rand.NewPCG(1, 2))
	documents := make([][]byte, documentCount)
	for i := range documents {
		documents[i] = generateDocument(random, 1000*documentKilobytes[i%len(documentKilobytes)])
	}
	return documents
}

// generateDocument returns about size bytes of records. As in a real webhook, they share their keys and most of
// their links, so a large document compresses better than a small one.
func generateDocument(random *rand.Rand, size int) []byte {
	fields := generateFields(random)
	b := fmt.Appendf(nil, `{"action":%q,"records":[`, words[random.IntN(len(words))])
	for len(b) < size {
		b = fmt.Appendf(b, `{"id":%d`, random.IntN(1e9))
		for _, field := range fields {
			if len(b) >= size {
				break
			}
			b = fmt.Appendf(b, `,%q:%s`, field.key, field.value())
		}
		b = append(b, "},"...)
	}
	return append(b[:len(b)-1], "]}"...)
}

// A field is a key of every record in a document, and the way to make its value as JSON.
type field struct {
	key   string
	value func() string
}

func generateFields(random *rand.Rand) []field {
	word := func() string { return words[random.IntN(len(words))] }
	fixed := func(value string) func() string { return func() string { return value } }
	site := fmt.Sprintf("https://api.example.com/%ss/%s-%s", word(), word(), word())
	day := time.Unix(1_700_000_000+random.Int64N(1e8), 0).UTC()

	fields := make([]field, 0, recordFields)
	taken := map[string]bool{}
	for len(fields) < recordFields {
		subject := word()
		var f field
		switch kind := len(fields) % 20; {
		case kind == 0:
			f = field{subject + "_token", func() string { return fmt.Sprintf(`"%016x"`, random.Uint64()) }}
		case kind == 1:
			f = field{subject + "_at", func() string {
				return day.Add(time.Duration(random.IntN(3600)) * time.Second).Format(`"` + time.RFC3339 + `"`)
			}}
		case kind == 2:
			f = field{subject + "_key", fixed(fmt.Sprintf(`"%s"`, randomText(random, 30)))}
		case kind == 3:
			f = field{subject + "_name", fixed(fmt.Sprintf(`"The %s of the %s"`, word(), word()))}
		case kind < 7:
			f = field{"has_" + subject, fixed([]string{"true", "false", "null"}[random.IntN(3)])}
		case kind < 9:
			f = field{subject + "_id", fixed(fmt.Sprint(random.IntN(1e8)))}
		default:
			f = field{subject + "_url", fixed(fmt.Sprintf(`"%s/%ss"`, site, subject))}
		}
		if !taken[f.key] {
			taken[f.key] = true
			fields = append(fields, f)
		}
	}
	return fields
}

func randomText(random *rand.Rand, bytes int) string {
	raw := make([]byte, bytes)
	for i := range raw {
		raw[i] = byte(random.UintN(256))
	}
	return base64.RawURLEncoding.EncodeToString(raw)
}
