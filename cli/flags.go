package cli

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"doorstep/models"
	"doorstep/sdk/doorstep"
)

// choice is a flag that takes one of a few words.
type choice[T ~string] struct {
	target *T
	words  []string
}

func choiceFlag[T ~string](cmd *cobra.Command, target *T, name, usage string, words ...string) {
	cmd.Flags().Var(choice[T]{target, words}, name, usage)
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)))
}

func environmentFlag(cmd *cobra.Command, target *doorstep.Environment, usage string) {
	choiceFlag(cmd, target, "environment", usage, "live", "test")
}

func (c choice[T]) String() string { return string(*c.target) }

func (c choice[T]) Type() string { return strings.Join(c.words, "|") }

func (c choice[T]) Set(word string) error {
	if !slices.Contains(c.words, word) {
		return errors.New("it must be one of " + strings.Join(c.words, ", "))
	}
	*c.target = T(word)
	return nil
}

// moment is a flag that takes a time, or how long ago it was.
type moment struct{ target *time.Time }

func momentFlag(cmd *cobra.Command, target *time.Time, name, usage string) {
	cmd.Flags().Var(moment{target}, name, usage+": RFC 3339, or an age such as 90m, 2h or 3d")
}

func (m moment) String() string { return "" }

func (m moment) Type() string { return "time" }

func (m moment) Set(text string) error {
	age, err := time.ParseDuration(text)
	if number, ok := strings.CutSuffix(text, "d"); ok {
		var days uint64
		days, err = strconv.ParseUint(number, 10, 16)
		age = time.Duration(days) * 24 * time.Hour
	}
	var at models.Moment
	switch {
	case err == nil:
		*m.target = time.Now().Add(-age.Abs())
	case at.UnmarshalText([]byte(text)) == nil:
		*m.target = at.Time()
	default:
		return errors.New("it must be an age such as 90m, 2h or 3d, or a time with its offset such as 2027-01-02T10:00:00Z")
	}
	return nil
}
