package handlers

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/gofiber/fiber/v2"
	"golang.org/x/sync/semaphore"

	"doorstep/models"
)

const (
	// Bodies larger than smallBody share an intake's bytes, from being read to being answered, and wait
	// up to intakeWait for their part. Small ones never wait behind them.
	smallBody   = 16 << 10
	eventIntake = 16 << 20
	otherIntake = 8 << 20
	intakeWait  = 10 * time.Second
	// A body must arrive within bodyGrace, plus a second for each slowestRate bytes of it.
	bodyGrace   = 10 * time.Second
	slowestRate = 256 << 10
	// prefetched is how much of a body fasthttp has read before any handler runs.
	prefetched = 8 << 10
)

// A bodyLimit is the most that a route reads, after any decompression, and how to say so.
type bodyLimit struct {
	bytes   int
	refusal *models.Error
}

var (
	defaultLimit = bodyLimit{models.MaxDataBytes + 64<<10, models.TooLarge("the request is too large: the limit for data is 1 MiB (%d bytes)", models.MaxDataBytes)}
	batchLimit   = bodyLimit{models.MaxBatchBytes, models.TooLarge("the batch is larger than the limit of 8 MiB (%d bytes)", models.MaxBatchBytes)}

	errSlowRequest = models.Refuse(http.StatusRequestTimeout, "timeout", "the request did not arrive in time")
	errIntakeFull  = models.Unavailable("overloaded", "too many large requests are in progress; try again shortly")
)

type bodyReadKey struct{}

// closeIfUnread ends a connection whose request body was not read to its end, or the rest would be taken for a request.
func closeIfUnread(c *fiber.Ctx) error {
	length := c.Request().Header.ContentLength()
	if length == -1 || length > prefetched {
		defer func() {
			if c.Locals(bodyReadKey{}) == nil {
				c.Context().SetConnectionClose()
			}
		}()
	}
	return c.Next()
}

// An intake bounds the memory that request bodies take.
type intake struct{ room *semaphore.Weighted }

func newIntake(bytes int64) intake { return intake{semaphore.NewWeighted(bytes)} }

// BufferBody is middleware for routes that use Fiber's own parsers, which would read a body of any size.
func BufferBody() fiber.Handler {
	in := newIntake(otherIntake)
	return func(c *fiber.Ctx) error {
		body, release, err := in.readBody(c, defaultLimit)
		defer release()
		if err != nil {
			return err
		}
		c.Request().Header.Del(fiber.HeaderContentEncoding)
		c.Request().SetBodyRaw(body)
		return c.Next()
	}
}

// readBody returns a request's body. The caller calls release when it has answered, even after an error.
func (in intake) readBody(c *fiber.Ctx, limit bodyLimit) (body []byte, release func(), err error) {
	release = func() {}
	stream, length := c.Context().RequestBodyStream(), c.Request().Header.ContentLength()
	if stream == nil || length == 0 || length < -1 {
		return nil, release, nil
	}
	if length > limit.bytes {
		return nil, release, limit.refusal
	}
	encoding := strings.ToLower(strings.TrimSpace(c.Get(fiber.HeaderContentEncoding)))
	zipped := encoding == "gzip" || encoding == "x-gzip"
	if !zipped && encoding != "" && encoding != "identity" {
		return nil, release, models.Refuse(http.StatusUnsupportedMediaType, "unsupported_encoding", "Content-Encoding %.40q is not supported; use gzip or none", encoding)
	}
	body, err = readAll(stream, length, zipped, limit.bytes, func(bytes int) error {
		ctx, cancel := context.WithTimeout(context.Background(), intakeWait)
		defer cancel()
		if in.room.Acquire(ctx, int64(bytes)) != nil {
			return errIntakeFull
		}
		release = func() { in.room.Release(int64(bytes)) }
		return c.Context().Conn().SetReadDeadline(time.Now().Add(bodyGrace + time.Duration(bytes/slowestRate)*time.Second))
	})
	if err != nil {
		return nil, release, explainRead(err)
	}
	if len(body) > limit.bytes {
		return nil, release, limit.refusal
	}
	if length == -1 || length > prefetched {
		c.Locals(bodyReadKey{}, true)
	}
	return body, release, nil
}

// readAll reads to the end, or to one byte past the limit. It calls reserve before it holds more than smallBody.
func readAll(stream io.Reader, length int, zipped bool, limit int, reserve func(bytes int) error) (body []byte, err error) {
	if !zipped && length > 0 {
		if length > smallBody {
			if err := reserve(length); err != nil {
				return nil, err
			}
		}
		body = make([]byte, length)
		_, err = io.ReadFull(stream, body)
		return body, err
	}
	if zipped {
		if stream, err = gzip.NewReader(io.LimitReader(stream, int64(limit))); err != nil {
			return nil, err
		}
	}
	stream = io.LimitReader(stream, int64(limit)+1)
	var buffer bytes.Buffer
	if read, err := buffer.ReadFrom(io.LimitReader(stream, smallBody)); err != nil || read < smallBody {
		return buffer.Bytes(), err
	}
	if err := reserve(limit); err != nil {
		return nil, err
	}
	_, err = buffer.ReadFrom(stream)
	return buffer.Bytes(), err
}

func explainRead(err error) *models.Error {
	if errors.Is(err, errIntakeFull) {
		return errIntakeFull
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return errSlowRequest
	}
	return models.Refuse(http.StatusBadRequest, "bad_request", "the body ends early, or is not the gzip or chunks that its headers say")
}
