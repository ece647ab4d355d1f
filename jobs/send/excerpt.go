package send

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"io"
	"net/http"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html/charset"
)

const (
	maxResponse  = 64 << 10
	keptResponse = 1 << 10
)

// excerpt returns the start of a response's body, or as much as came, as UTF-8 of keptResponse bytes at most.
func excerpt(body io.Reader, header http.Header) []byte {
	content, err := decompress(body, header.Get("Content-Encoding"))
	if err != nil {
		return nil
	}
	// No more than this is ever inflated. It is enough in any charset, though UTF-16 takes twice the bytes.
	raw, _ := io.ReadAll(io.LimitReader(content, 4*keptResponse))
	// DetermineEncoding overlooks the last character, in case it is cut short; the space is there to be overlooked.
	encoding, _, _ := charset.DetermineEncoding(append(raw, ' '), header.Get("Content-Type"))
	text, _ := encoding.NewDecoder().Bytes(raw) // what is not valid becomes U+FFFD
	text = bytes.TrimPrefix(text, []byte("\uFEFF"))
	end := min(len(text), keptResponse)
	for end < len(text) && end > 0 && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end]
}

func decompress(body io.Reader, contentEncoding string) (io.Reader, error) {
	switch strings.ToLower(contentEncoding) {
	case "gzip", "x-gzip":
		return gzip.NewReader(body)
	case "deflate":
		return zlib.NewReader(body)
	}
	return body, nil
}
