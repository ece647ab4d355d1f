package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"doorstep/sdk/doorstep"
)

// The program's exit codes.
const (
	ExitFailed      = 1
	ExitUsage       = 2
	ExitKey         = 3
	ExitUnavailable = 4
	ExitInterrupted = 130
)

type usageError struct{ error }

// Usagef makes an error for a command line or an input that is wrong.
func Usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// ExitCode returns the code for a command's error.
func ExitCode(err error) int {
	refusal, refused := errors.AsType[*doorstep.Error](err)
	switch {
	case errors.Is(err, context.Canceled):
		return ExitInterrupted
	case errors.As(err, &usageError{}):
		return ExitUsage
	case refused && (refusal.Status == http.StatusUnauthorized || refusal.Status == http.StatusForbidden):
		return ExitKey
	case doorstep.IsTemporary(err):
		return ExitUnavailable
	}
	return ExitFailed
}
